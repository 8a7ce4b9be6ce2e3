;; Traps in a function whose name would clear a terminal.
;; want: fault: in \\x1b\[2J
(module
  (memory (export "memory") 1)
  (func (@name "\1b[2J") (export "fletch_decode") unreachable))
