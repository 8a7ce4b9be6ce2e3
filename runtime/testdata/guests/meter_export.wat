;; Exports its own global under the name of the meter's, so that the host would set the wrong one.
;; want: invalid argument: reserved
(module
  (memory (export "memory") 1)
  (global (export "fletch.meter.stack") (mut i32) (i32.const 0))
  (func (export "fletch_decode")))
