;; Copies its input to its output, in both directions. Given an Arrow stream, it is a good codec.
(module
  (import "fletch_v1" "read" (func $read (param i32 i32) (result i32)))
  (import "fletch_v1" "write" (func $write (param i32 i32)))
  (memory (export "memory") 1)
  (func (export "fletch_decode") (export "fletch_encode") (local $n i32)
    (loop $again
      (call $write (i32.const 0) (local.tee $n (call $read (i32.const 0) (i32.const 65536))))
      (br_if $again (local.get $n)))))
