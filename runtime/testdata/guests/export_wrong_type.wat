;; Has an entry that takes a parameter.
;; want: invalid argument: no parameters and no results
(module
  (memory (export "memory") 1)
  (func (export "fletch_decode") (param i32)))
