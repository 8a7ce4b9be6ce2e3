;; Writes CSV in place of Arrow.
;; want: fault: invalid Arrow
(module
  (import "fletch_v1" "write" (func $write (param i32 i32)))
  (memory (export "memory") 1)
  (data (i32.const 0) "id,name\0a1,Bo\0a")
  (func (export "fletch_decode") (call $write (i32.const 0) (i32.const 13))))
