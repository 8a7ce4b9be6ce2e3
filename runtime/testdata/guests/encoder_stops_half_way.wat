;; Reads the first MiB of its batches, and returns as if that were all.
;; want: fault: rows would be lost
(module
  (import "fletch_v1" "read" (func $read (param i32 i32) (result i32)))
  (memory (export "memory") 1)
  (func (export "fletch_encode") (local $total i32)
    (loop $again
      (local.set $total (i32.add (local.get $total) (call $read (i32.const 0) (i32.const 65536))))
      (br_if $again (i32.lt_u (local.get $total) (i32.const 0x10_0000))))))
