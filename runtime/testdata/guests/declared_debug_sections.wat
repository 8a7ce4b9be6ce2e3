;; Traps, with debug sections that declare gigabytes. They are dropped unread.
;; want: fault: unreachable
(module
  (memory (export "memory") 1)
  (@custom ".debug_info" "\ff\ff\ff\ff" "\ff\ff\ff\ff\ff\ff\ff\7f")
  (@custom ".debug_line" "\f0\ff\ff\7f")
  (@custom "name" "\01\05\ff\ff\ff\ff\0f")
  (func (export "fletch_decode") unreachable))
