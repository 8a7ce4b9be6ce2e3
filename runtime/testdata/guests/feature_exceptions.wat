;; Would catch whatever the host throws.
;; want: unsupported: exceptions
(module
  (memory (export "memory") 1)
  (func (export "fletch_decode") (block $caught (try_table (catch_all $caught)))))
