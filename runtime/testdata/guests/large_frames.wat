;; Nests only 400 calls, but each keeps sixteen vectors.
;; limits: stack=128KiB
;; want: limit stack
(module
  (memory (export "memory") 1)
  (func $deeper (param $depth i32)
    (local v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128)
    (if (local.get $depth) (then (call $deeper (i32.sub (local.get $depth) (i32.const 1))))))
  (func (export "fletch_decode") (call $deeper (i32.const 400))))
