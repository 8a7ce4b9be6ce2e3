;; Grows a table that has no maximum by 2 GiB, and then by steps until it is refused.
;; want: bad data: stopped at 100000$
(module
  (import "fletch_v1" "fail" (func $fail (param i32 i32 i32)))
  (memory (export "memory") 1)
  (table 0 funcref)
  (data (i32.const 0) "stopped at 100000")
  (func (export "fletch_decode")
    (drop (table.grow (ref.null func) (i32.const 0x1000_0000)))
    (loop $again (br_if $again (i32.ge_s (table.grow (ref.null func) (i32.const 1000)) (i32.const 0))))
    (if (i32.eq (table.size) (i32.const 100000)) (then (call $fail (i32.const 1) (i32.const 0) (i32.const 17))))))
