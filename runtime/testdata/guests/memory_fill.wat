;; Fills 64 MiB with each instruction.
;; limits: cpu=20ms
;; want: limit cpu
(module
  (memory (export "memory") 1024)
  (func (export "fletch_decode")
    (loop $again (memory.fill (i32.const 0) (i32.const 7) (i32.const 0x400_0000)) (br $again))))
