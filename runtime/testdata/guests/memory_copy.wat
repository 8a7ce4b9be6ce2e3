;; Moves 64 MiB with each instruction.
;; limits: cpu=20ms
;; want: limit cpu
(module
  (memory (export "memory") 1025)
  (func (export "fletch_decode")
    (loop $again (memory.copy (i32.const 1) (i32.const 0) (i32.const 0x400_0000)) (br $again))))
