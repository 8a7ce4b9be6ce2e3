;; Imports a function that version 1 does not have yet.
;; want: unsupported: needs a newer fletch
(module
  (import "fletch_v1" "teleport" (func))
  (memory (export "memory") 1)
  (func (export "fletch_decode")))
