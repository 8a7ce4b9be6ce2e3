;; Has no loop, and calls itself twice to a depth of 60.
;; limits: cpu=20ms
;; want: limit cpu
(module
  (memory (export "memory") 1)
  (func $tree (param $depth i32)
    (if (local.get $depth) (then
      (call $tree (i32.sub (local.get $depth) (i32.const 1)))
      (call $tree (i32.sub (local.get $depth) (i32.const 1))))))
  (func (export "fletch_decode") (call $tree (i32.const 60))))
