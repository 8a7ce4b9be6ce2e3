;; Keeps its memory to itself.
;; want: invalid argument: does not export its memory
(module
  (memory 1)
  (func (export "fletch_decode")))
