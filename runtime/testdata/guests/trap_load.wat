;; Reads just past the end of its memory.
;; want: fault: out of bounds
(module
  (memory (export "memory") 1)
  (func (export "fletch_decode") (i32.store (i32.const 0) (i32.load (i32.const 65533)))))
