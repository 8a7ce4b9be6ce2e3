;; Declares a shared memory.
;; want: unsupported: shared or 64-bit
(module
  (memory (export "memory") 1 1 shared)
  (func (export "fletch_decode")))
