;; Fills past the end of its memory, with a size that the host takes over.
;; want: fault: out of bounds
(module
  (memory (export "memory") 1)
  (func (export "fletch_decode") (memory.fill (i32.const 1) (i32.const 1) (i32.const -1))))
