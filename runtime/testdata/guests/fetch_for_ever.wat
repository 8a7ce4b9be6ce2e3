;; Reads one byte from each block of 8 MiB, round and round, so that no block is still cached.
;; input: zeros
;; want: limit fetch: of 192MiB
(module
  (import "fletch_v1" "read_at" (func $read_at (param i64 i32 i32) (result i32)))
  (memory (export "memory") 1)
  (func (export "fletch_decode") (local $at i64)
    (loop $again
      (drop (call $read_at (local.get $at) (i32.const 0) (i32.const 1)))
      (local.set $at (i64.and (i64.add (local.get $at) (i64.const 0x1_0000)) (i64.const 0x7f_ffff)))
      (br $again))))
