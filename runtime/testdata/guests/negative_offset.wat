;; Reads before the start of its input.
;; want: fault: read_at with the offset -1
(module
  (import "fletch_v1" "read_at" (func $read_at (param i64 i32 i32) (result i32)))
  (memory (export "memory") 1)
  (func (export "fletch_decode") (drop (call $read_at (i64.const -1) (i32.const 0) (i32.const 1)))))
