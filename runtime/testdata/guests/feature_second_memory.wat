;; Has a second memory, which the limit would not cover.
;; want: limit memories
(module
  (memory (export "memory") 1)
  (memory 60000)
  (func (export "fletch_decode")))
