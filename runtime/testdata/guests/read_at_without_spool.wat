;; Calls read_at while encoding, which its manifest does not ask for.
;; want: fault: needs spool = true
(module
  (import "fletch_v1" "read_at" (func $read_at (param i64 i32 i32) (result i32)))
  (memory (export "memory") 1)
  (func (export "fletch_encode") (drop (call $read_at (i64.const 0) (i32.const 0) (i32.const 1)))))
