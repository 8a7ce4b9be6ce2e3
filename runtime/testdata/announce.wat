;; Logs that it has started, and then spins: in a loop if its input is empty, and else in a tree of calls.
(module
  (import "fletch_v1" "log" (func $log (param i32 i32 i32)))
  (import "fletch_v1" "size" (func $size (result i64)))
  (memory (export "memory") 1)
  (func $tree (param $depth i32)
    (if (local.get $depth) (then
      (call $tree (i32.sub (local.get $depth) (i32.const 1)))
      (call $tree (i32.sub (local.get $depth) (i32.const 1))))))
  (func (export "fletch_decode") (local $size i64)
    (local.set $size (call $size))
    (call $log (i32.const 1) (i32.const 0) (i32.const 0))
    (loop $again (br_if $again (i64.eqz (local.get $size))))
    (call $tree (i32.const 60))))
