;; Imports the meter's own function.
;; want: unsupported: "check" from "fletch.meter"
(module
  (import "fletch.meter" "check" (func (result i32)))
  (memory (export "memory") 1)
  (func (export "fletch_decode")))
