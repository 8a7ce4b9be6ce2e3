;; Writes its input's schema, and then its one batch again and again.
;; limits: output=64KiB
;; want: limit output
(module
  (import "fletch_v1" "read" (func $read (param i32 i32) (result i32)))
  (import "fletch_v1" "write" (func $write (param i32 i32)))
  (memory (export "memory") 1)
  (func (export "fletch_decode") (local $size i32) (local $schema i32)
    (local.set $size (i32.sub (call $read (i32.const 0) (i32.const 65536)) (i32.const 8)))
    (local.set $schema (i32.add (i32.load (i32.const 4)) (i32.const 8)))
    (call $write (i32.const 0) (local.get $schema))
    (loop $again
      (call $write (local.get $schema) (i32.sub (local.get $size) (local.get $schema)))
      (br $again))))
