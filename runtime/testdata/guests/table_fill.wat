;; Fills and moves 100,000 table entries with each instruction.
;; limits: cpu=20ms
;; want: limit cpu
(module
  (memory (export "memory") 1)
  (table 100000 funcref)
  (func (export "fletch_decode")
    (loop $again
      (table.fill (i32.const 0) (ref.null func) (i32.const 100000))
      (table.copy (i32.const 1) (i32.const 0) (i32.const 99999))
      (br $again))))
