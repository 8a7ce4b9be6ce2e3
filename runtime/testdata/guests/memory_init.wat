;; Copies a data segment for ever.
;; limits: cpu=20ms
;; want: limit cpu
(module
  (memory (export "memory") 1)
  (data $text "again and again")
  (func (export "fletch_decode")
    (loop $again (memory.init $text (i32.const 0) (i32.const 0) (i32.const 15)) (br $again))))
