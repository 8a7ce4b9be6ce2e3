;; Loops for ever, with more cpu than wall time.
;; limits: wall=50ms
;; want: limit wall
(module
  (memory (export "memory") 1)
  (func (export "fletch_decode") (loop $again (br $again))))
