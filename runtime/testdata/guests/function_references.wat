;; Makes references to a function for ever. wazero keeps each one until the call ends.
;; limits: memory=1MiB
;; want: limit memory
(module
  (memory (export "memory") 1)
  (table 1 funcref)
  (func $self (export "fletch_decode")
    (loop $again (table.set (i32.const 0) (ref.func $self)) (br $again))))
