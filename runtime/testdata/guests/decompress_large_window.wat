;; Decompresses a zstd frame that declares a window of 1 GiB.
;; want: limit memory
(module
  (import "fletch_v1" "decompress" (func $decompress (param i32 i32 i32 i32 i32) (result i32)))
  (memory (export "memory") 1)
  (data (i32.const 0) "\28\b5\2f\fd" "\00\a0" "\02\00\10x" "\03\00\10x")
  (func (export "fletch_decode")
    (drop (call $decompress (i32.const 5) (i32.const 0) (i32.const 14) (i32.const 100) (i32.const 1000)))))
