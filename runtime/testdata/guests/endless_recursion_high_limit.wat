;; Calls itself without end, under a limit that is above the engine's own.
;; limits: stack=1GiB
;; want: limit stack
(module
  (memory (export "memory") 1)
  (func $deeper (export "fletch_decode") (call $deeper)))
