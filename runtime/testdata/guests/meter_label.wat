;; Branches to a block that the meter would put round its loop.
;; want: invalid argument: there is no label 2
(module
  (memory (export "memory") 1)
  (func (export "fletch_decode") (loop (br 2))))
