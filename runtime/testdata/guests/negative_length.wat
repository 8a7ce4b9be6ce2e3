;; Gives log a length of -1.
;; want: fault: lengths must be below 2\^31
(module
  (import "fletch_v1" "log" (func $log (param i32 i32 i32)))
  (memory (export "memory") 1)
  (func (export "fletch_decode") (call $log (i32.const 1) (i32.const 0) (i32.const -1))))
