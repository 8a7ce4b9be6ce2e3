;; Imports read with no parameters, so that the host would take them from elsewhere.
;; want: invalid argument: wrong parameters
(module
  (import "fletch_v1" "read" (func))
  (memory (export "memory") 1)
  (func (export "fletch_decode")))
