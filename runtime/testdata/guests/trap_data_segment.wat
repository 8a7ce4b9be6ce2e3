;; Has a data segment outside its memory.
;; want: fault: out of bounds
(module
  (memory (export "memory") 1)
  (data (i32.const 65535) "too long")
  (func (export "fletch_decode")))
