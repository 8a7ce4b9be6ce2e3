;; Returns at once, and never reads its input.
;; want: fault: without writing an Arrow schema
(module
  (memory (export "memory") 1)
  (func (export "fletch_decode")))
