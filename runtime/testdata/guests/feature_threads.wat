;; Waits on an address for ever, which no meter could stop.
;; want: unsupported: threads
(module
  (memory (export "memory") 1)
  (func (export "fletch_decode") (drop (memory.atomic.wait32 (i32.const 0) (i32.const 0) (i64.const -1)))))
