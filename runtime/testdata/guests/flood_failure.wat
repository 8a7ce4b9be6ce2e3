;; Fails with a message of 16 MiB that starts with a terminal's escape.
;; want: bad data: \\x1b\[2Jxxx
(module
  (import "fletch_v1" "fail" (func $fail (param i32 i32 i32)))
  (memory (export "memory") 256)
  (data (i32.const 0) "\1b[2J")
  (func (export "fletch_decode")
    (memory.fill (i32.const 4) (i32.const 120) (i32.const 0xff_fffc))
    (call $fail (i32.const 1) (i32.const 0) (i32.const 0x100_0000))))
