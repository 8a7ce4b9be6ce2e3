;; Fails, and then tries to write a good stream all the same.
;; want: unsupported: not this$
(module
  (import "fletch_v1" "read" (func $read (param i32 i32) (result i32)))
  (import "fletch_v1" "write" (func $write (param i32 i32)))
  (import "fletch_v1" "fail" (func $fail (param i32 i32 i32)))
  (memory (export "memory") 1)
  (data (i32.const 0) "not this")
  (func (export "fletch_decode")
    (call $fail (i32.const 2) (i32.const 0) (i32.const 8))
    (call $write (i32.const 0) (call $read (i32.const 0) (i32.const 65536)))))
