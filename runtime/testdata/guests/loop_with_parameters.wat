;; Loops for ever, in the one kind of loop that the meter cannot wrap.
;; limits: cpu=20ms
;; want: limit cpu
(module
  (memory (export "memory") 1)
  (func (export "fletch_decode")
    (i32.const 0)
    (loop $again (param i32) (i32.add (i32.const 1)) (br $again))))
