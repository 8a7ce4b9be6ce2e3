;; Logs a terminal's escape and a forged line 5,000 times, and then 5,000 empty messages.
;; want: fault: without writing an Arrow schema
(module
  (import "fletch_v1" "log" (func $log (param i32 i32 i32)))
  (memory (export "memory") 1)
  (data (i32.const 0) "\1b[2J\0alevel=ERROR forged")
  (func (export "fletch_decode") (local $n i32)
    (loop $again
      (call $log (i32.const 99) (i32.const 0) (select (i32.const 23) (i32.const 0) (i32.lt_u (local.get $n) (i32.const 5000))))
      (br_if $again (i32.lt_u (local.tee $n (i32.add (local.get $n) (i32.const 1))) (i32.const 10000))))))
