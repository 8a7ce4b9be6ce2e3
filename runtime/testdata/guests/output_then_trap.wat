;; Writes a whole stream, and then traps.
;; want: fault: unreachable
(module
  (import "fletch_v1" "read" (func $read (param i32 i32) (result i32)))
  (import "fletch_v1" "write" (func $write (param i32 i32)))
  (memory (export "memory") 1)
  (func (export "fletch_decode")
    (call $write (i32.const 0) (call $read (i32.const 0) (i32.const 65536)))
    unreachable))
