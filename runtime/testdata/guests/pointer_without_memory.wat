;; Has a memory of no pages, and writes from it.
;; want: fault: in a memory of 0 bytes
(module
  (import "fletch_v1" "write" (func $write (param i32 i32)))
  (memory (export "memory") 0)
  (func (export "fletch_decode") (call $write (i32.const 0) (i32.const 1))))
