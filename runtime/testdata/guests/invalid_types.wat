;; Adds a float to an integer.
;; want: invalid argument: the module is invalid
(module
  (memory (export "memory") 1)
  (func (export "fletch_decode") (drop (i32.add (f32.const 1) (i32.const 1)))))
