;; Declares 2^32 - 1 locals in one function.
;; want: limit locals
(module binary "\00asm\01\00\00\00"
  "\01\04\01" "\60\00\00"                                   ;; type () -> ()
  "\03\02\01" "\00"                                         ;; function
  "\05\03\01" "\00\01"                                      ;; memory
  "\07\1a\02" "\06memory\02\00" "\0dfletch_decode\00\00"    ;; exports
  "\0a\0a\01" "\08" "\01\ff\ff\ff\ff\0f\7f" "\0b")          ;; code
