;; Exports nothing to call.
;; want: invalid argument: neither fletch_decode nor fletch_encode
(module
  (memory (export "memory") 1))
