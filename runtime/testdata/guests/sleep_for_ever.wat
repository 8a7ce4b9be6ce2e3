;; Sleeps for 292 years, again and again. No sleep takes real time.
;; limits: cpu=20ms
;; want: limit cpu
(module
  (import "wasi_snapshot_preview1" "poll_oneoff" (func $poll_oneoff (param i32 i32 i32 i32) (result i32)))
  (memory (export "memory") 1)
  (func (export "fletch_decode")
    (i64.store (i32.const 24) (i64.const 0x7fff_ffff_ffff_ffff))
    (loop $again
      (drop (call $poll_oneoff (i32.const 0) (i32.const 64) (i32.const 1) (i32.const 128)))
      (br $again))))
