;; Calls itself without end in its start section.
;; want: limit stack
(module
  (memory (export "memory") 1)
  (func $deeper (call $deeper))
  (start $deeper)
  (func (export "fletch_decode")))
