;; Writes a file, and never reads its batches.
;; want: fault: rows would be lost
(module
  (import "fletch_v1" "write" (func $write (param i32 i32)))
  (memory (export "memory") 1)
  (func (export "fletch_encode") (call $write (i32.const 0) (i32.const 10))))
