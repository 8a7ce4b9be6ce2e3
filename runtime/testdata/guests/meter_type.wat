;; Names a type that the meter would add.
;; want: invalid argument: there is no type 1
(module
  (memory (export "memory") 1)
  (table 1 funcref)
  (func (export "fletch_decode") (drop (call_indirect (type 1) (i32.const 0)))))
