;; Sets the global that the meter would add, to refuel itself.
;; want: invalid argument: there is no global 0
(module
  (memory (export "memory") 1)
  (func (export "fletch_decode") (loop $again (global.set 0 (i32.const 1000)) (br $again))))
