;; Loops by a tail call.
;; want: unsupported: tail calls
(module
  (memory (export "memory") 1)
  (func $self (export "fletch_decode") (return_call $self)))
