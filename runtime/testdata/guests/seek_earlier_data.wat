;; Traps if an earlier call has left anything in its memory, global or table. Then it marks all three.
;; Its memory is small enough to be used again.
;; want: bad data: nothing found
(module
  (import "fletch_v1" "fail" (func $fail (param i32 i32 i32)))
  (memory (export "memory") 1)
  (global $seen (mut i32) (i32.const 0))
  (table 1 funcref)
  (data (i32.const 0) "nothing found")
  (func $self (export "fletch_decode") (local $at i32)
    (if (i32.or (global.get $seen) (i32.eqz (ref.is_null (table.get (i32.const 0))))) (then unreachable))
    (drop (memory.grow (i32.const 15)))
    (local.set $at (i32.const 16))
    (loop $again
      (if (i64.ne (i64.load (local.get $at)) (i64.const 0)) (then unreachable))
      (i64.store (local.get $at) (i64.const -1))
      (br_if $again (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 8))) (i32.const 0x10_0000))))
    (global.set $seen (i32.const 1))
    (table.set (i32.const 0) (ref.func $self))
    (call $fail (i32.const 1) (i32.const 0) (i32.const 13))))
