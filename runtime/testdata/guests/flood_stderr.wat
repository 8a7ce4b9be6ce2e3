;; Writes one endless line to standard error.
;; limits: cpu=50ms
;; want: limit cpu
(module
  (import "wasi_snapshot_preview1" "fd_write" (func $fd_write (param i32 i32 i32 i32) (result i32)))
  (memory (export "memory") 1)
  (data (i32.const 0) "\10\00\00\00" "\00\f0\00\00")
  (func (export "fletch_decode")
    (memory.fill (i32.const 16) (i32.const 120) (i32.const 0xf000))
    (loop $again (drop (call $fd_write (i32.const 2) (i32.const 0) (i32.const 1) (i32.const 8))) (br $again))))
