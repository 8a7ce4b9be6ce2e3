;; Gives fd_write a good list that points to a bad buffer.
;; want: fault: out of bounds: 16 bytes at address 65535
(module
  (import "wasi_snapshot_preview1" "fd_write" (func $fd_write (param i32 i32 i32 i32) (result i32)))
  (memory (export "memory") 1)
  (data (i32.const 0) "\ff\ff\00\00" "\10\00\00\00")
  (func (export "fletch_decode") (drop (call $fd_write (i32.const 2) (i32.const 0) (i32.const 1) (i32.const 8)))))
