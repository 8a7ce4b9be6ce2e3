;; Looks for a folder, a file or a socket behind the first 100 descriptors, and for an environment.
;; It traps if it finds one.
;; want: bad data: nothing found
(module
  (import "wasi_snapshot_preview1" "fd_prestat_get" (func $fd_prestat_get (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "path_open" (func $path_open (param i32 i32 i32 i32 i32 i64 i64 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "sock_accept" (func $sock_accept (param i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "environ_sizes_get" (func $environ_sizes_get (param i32 i32) (result i32)))
  (import "fletch_v1" "fail" (func $fail (param i32 i32 i32)))
  (memory (export "memory") 1)
  (data (i32.const 0) "nothing found" "harness_test.go")
  (func $expect_error (param $errno i32) (if (i32.eqz (local.get $errno)) (then unreachable)))
  (func (export "fletch_decode") (local $fd i32)
    (loop $again
      (call $expect_error (call $fd_prestat_get (local.get $fd) (i32.const 64)))
      (call $expect_error (call $sock_accept (local.get $fd) (i32.const 0) (i32.const 64)))
      (call $expect_error (call $path_open (local.get $fd) (i32.const 0) (i32.const 13) (i32.const 15)
        (i32.const 0) (i64.const 2) (i64.const 0) (i32.const 0) (i32.const 64)))
      (br_if $again (i32.lt_u (local.tee $fd (i32.add (local.get $fd) (i32.const 1))) (i32.const 100))))
    (drop (call $environ_sizes_get (i32.const 64) (i32.const 68)))
    (if (i64.ne (i64.load (i32.const 64)) (i64.const 0)) (then unreachable))
    (call $fail (i32.const 1) (i32.const 0) (i32.const 13))))
