;; Asks for zstd's best level, whose tables are larger than its memory limit.
;; limits: memory=8MiB
;; want: limit memory
(module
  (import "fletch_v1" "compress" (func $compress (param i32 i32 i32 i32 i32 i32) (result i32)))
  (memory (export "memory") 1)
  (func (export "fletch_decode")
    (drop (call $compress (i32.const 5) (i32.const 19) (i32.const 0) (i32.const 100) (i32.const 100) (i32.const 1000)))))
