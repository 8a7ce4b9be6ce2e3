;; Imports from a module that does not exist.
;; want: unsupported: "system" from "env"
(module
  (import "env" "system" (func (param i32)))
  (memory (export "memory") 1)
  (func (export "fletch_decode")))
