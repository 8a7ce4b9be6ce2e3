;; Does all its work in short calls, which would be free if each started with new fuel.
;; limits: cpu=20ms
;; want: limit cpu
(module
  (memory (export "memory") 1)
  (func $short (local $n i32)
    (loop $again (br_if $again (i32.lt_u (local.tee $n (i32.add (local.get $n) (i32.const 1))) (i32.const 1000)))))
  (func (export "fletch_decode") (loop $again (call $short) (br $again))))
