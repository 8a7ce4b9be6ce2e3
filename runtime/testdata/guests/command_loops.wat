;; A WASI command that loops for ever.
;; abi: wasi
;; limits: cpu=20ms
;; want: limit cpu
(module
  (memory (export "memory") 1)
  (func (export "_start") (loop $again (br $again))))
