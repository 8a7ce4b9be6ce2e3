;; Starts with 1 GiB of memory.
;; want: limit memory: the memory that it starts with
(module
  (memory (export "memory") 16384)
  (func (export "fletch_decode")))
