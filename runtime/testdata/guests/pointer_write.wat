;; Has write take a range that wraps round 2^32.
;; want: fault: out of bounds: 32 bytes at address 4294967280
(module
  (import "fletch_v1" "write" (func $write (param i32 i32)))
  (memory (export "memory") 1)
  (func (export "fletch_decode") (call $write (i32.const -16) (i32.const 32))))
