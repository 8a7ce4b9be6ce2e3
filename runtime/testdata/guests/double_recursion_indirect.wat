;; The same tree of calls through a table, leaving each function by a branch or a return.
;; limits: cpu=20ms
;; want: limit cpu
(module
  (memory (export "memory") 1)
  (table funcref (elem $tree))
  (func $tree (param $depth i32)
    (br_if 0 (i32.eqz (local.get $depth)))
    (call_indirect (param i32) (i32.sub (local.get $depth) (i32.const 1)) (i32.const 0))
    (call_indirect (param i32) (i32.sub (local.get $depth) (i32.const 1)) (i32.const 0))
    (return))
  (func (export "fletch_decode") (call $tree (i32.const 60))))
