;; Makes the host work: it compresses 16 MiB once, and decompresses them for ever.
;; limits: cpu=100ms
;; want: limit cpu
(module
  (import "fletch_v1" "compress" (func $compress (param i32 i32 i32 i32 i32 i32) (result i32)))
  (import "fletch_v1" "decompress" (func $decompress (param i32 i32 i32 i32 i32) (result i32)))
  (memory (export "memory") 272)
  (func (export "fletch_decode") (local $size i32)
    (local.set $size
      (call $compress (i32.const 1) (i32.const 1) (i32.const 0x10_0000) (i32.const 0x100_0000) (i32.const 0) (i32.const 0x10_0000)))
    (loop $again
      (drop (call $decompress (i32.const 1) (i32.const 0) (local.get $size) (i32.const 0x10_0000) (i32.const 0x100_0000)))
      (br $again))))
