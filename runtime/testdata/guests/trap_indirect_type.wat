;; Calls a function through a table, with another type than it has.
;; want: fault: type mismatch
(module
  (memory (export "memory") 1)
  (table funcref (elem $self))
  (func $self (export "fletch_decode") (drop (call_indirect (result i32) (i32.const 0)))))
