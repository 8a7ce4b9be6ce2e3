;; Declares 2^32 - 1 types in five bytes.
;; want: invalid argument: declares 4294967295 items
(module binary "\00asm\01\00\00\00"
  "\01\05" "\ff\ff\ff\ff\0f")
