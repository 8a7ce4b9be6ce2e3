;; Copies from past the end of its memory, with a size that the host takes over.
;; want: fault: out of bounds
(module
  (memory (export "memory") 1024)
  (func (export "fletch_decode") (memory.copy (i32.const 0) (i32.const 1) (i32.const 0x400_0000))))
