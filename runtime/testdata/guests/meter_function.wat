;; Calls a function that only the meter's imports would bring into range.
;; want: invalid argument: there is no function 1
(module
  (memory (export "memory") 1)
  (func (export "fletch_decode") (call 1)))
