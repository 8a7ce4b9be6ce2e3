;; Fails with a kind that does not exist, and no message.
;; want: fault: without a message
(module
  (import "fletch_v1" "fail" (func $fail (param i32 i32 i32)))
  (memory (export "memory") 1)
  (func (export "fletch_decode") (call $fail (i32.const 77) (i32.const 0) (i32.const 0))))
