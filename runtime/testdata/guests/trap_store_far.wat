;; Writes 8 GiB past the start of its memory.
;; want: fault: out of bounds
(module
  (memory (export "memory") 1)
  (func (export "fletch_decode") (i64.store offset=0xffff_ffff (i32.const -1) (i64.const 1))))
