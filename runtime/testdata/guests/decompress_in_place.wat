;; Decompresses into its own source.
;; want: fault: overlap
(module
  (import "fletch_v1" "decompress" (func $decompress (param i32 i32 i32 i32 i32) (result i32)))
  (memory (export "memory") 1)
  (func (export "fletch_decode")
    (drop (call $decompress (i32.const 4) (i32.const 0) (i32.const 100) (i32.const 99) (i32.const 100)))))
