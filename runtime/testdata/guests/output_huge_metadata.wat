;; Starts a message that declares 2 GiB of metadata.
;; want: limit schema_size
(module
  (import "fletch_v1" "write" (func $write (param i32 i32)))
  (memory (export "memory") 1)
  (data (i32.const 0) "\ff\ff\ff\ff" "\f8\ff\ff\7f")
  (func (export "fletch_decode") (call $write (i32.const 0) (i32.const 8))))
