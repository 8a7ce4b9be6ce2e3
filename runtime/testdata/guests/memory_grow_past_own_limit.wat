;; Grows past the limit of its own manifest.
;; manifest: limits.memory = "1MiB"
;; want: limit memory: of 1MiB; the codec's manifest sets it
(module
  (memory (export "memory") 1)
  (func (export "fletch_decode") (drop (memory.grow (i32.const 16)))))
