;; Asks for all 4 GiB, under a limit that would allow more.
;; limits: memory=16GiB
;; want: limit memory: of 4GiB
(module
  (memory (export "memory") 1)
  (func (export "fletch_decode") (drop (memory.grow (i32.const 65535)))))
