;; Starts with a table of 1 GiB.
;; want: limit table_entries
(module
  (memory (export "memory") 1)
  (table 0x800_0000 funcref)
  (func (export "fletch_decode")))
