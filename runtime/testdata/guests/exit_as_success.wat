;; Is no WASI command, and exits with status 0 before it has written anything.
;; want: fault: exited with status 0
(module
  (import "wasi_snapshot_preview1" "proc_exit" (func $proc_exit (param i32)))
  (memory (export "memory") 1)
  (func (export "fletch_decode") (call $proc_exit (i32.const 0))))
