;; Calls a cheap import for ever.
;; limits: cpu=20ms
;; want: limit cpu
(module
  (import "fletch_v1" "param" (func $param (param i32 i32 i32 i32) (result i32)))
  (memory (export "memory") 1)
  (func (export "fletch_decode")
    (loop $again (drop (call $param (i32.const 0) (i32.const 1) (i32.const 0) (i32.const 0))) (br $again))))
