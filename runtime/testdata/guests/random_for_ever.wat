;; Makes the host work: it asks for 64 MiB of random bytes again and again.
;; limits: cpu=20ms
;; want: limit cpu
(module
  (import "wasi_snapshot_preview1" "random_get" (func $random_get (param i32 i32) (result i32)))
  (memory (export "memory") 1024)
  (func (export "fletch_decode") (loop $again (drop (call $random_get (i32.const 0) (i32.const 0x400_0000))) (br $again))))
