;; Imports a memory, in the hope of getting another's.
;; want: invalid argument: only functions can be imported
(module
  (memory (export "memory") (import "fletch_v1" "memory") 1)
  (func (export "fletch_decode")))
