;; Calls itself without end.
;; limits: stack=256KiB
;; want: limit stack: of 256KiB
(module
  (memory (export "memory") 1)
  (func $deeper (export "fletch_decode") (call $deeper)))
