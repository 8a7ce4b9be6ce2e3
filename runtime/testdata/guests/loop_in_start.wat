;; Loops for ever in its start section.
;; limits: cpu=20ms
;; want: limit cpu
(module
  (memory (export "memory") 1)
  (func $start (loop $again (br $again)))
  (start $start)
  (func (export "fletch_decode")))
