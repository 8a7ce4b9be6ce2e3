;; Has read fill a buffer that ends past its memory.
;; want: fault: out of bounds: 2 bytes at address 65535
(module
  (import "fletch_v1" "read" (func $read (param i32 i32) (result i32)))
  (memory (export "memory") 1)
  (func (export "fletch_decode") (drop (call $read (i32.const 65535) (i32.const 2)))))
