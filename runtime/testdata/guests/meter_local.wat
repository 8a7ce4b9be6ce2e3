;; Sets the local that the meter would add.
;; want: invalid argument: there is no local 0
(module
  (memory (export "memory") 1)
  (func (export "fletch_decode") (loop $again (local.set 0 (i32.const 1000)) (br $again))))
