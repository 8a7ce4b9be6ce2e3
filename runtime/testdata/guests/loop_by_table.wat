;; Loops for ever, jumping from an inner loop to an outer one through br_table.
;; limits: cpu=20ms
;; want: limit cpu
(module
  (memory (export "memory") 1)
  (func (export "fletch_decode")
    (loop $outer (block $out (loop $inner (br_table $outer $inner $out (i32.const 0)))))))
