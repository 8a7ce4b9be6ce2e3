;; Asks for 2^32 - 1 more pages.
;; want: limit memory: of 512MiB
(module
  (memory (export "memory") 1)
  (func (export "fletch_decode") (drop (memory.grow (i32.const -1)))))
