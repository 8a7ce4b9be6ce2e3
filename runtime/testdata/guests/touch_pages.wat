;; Writes one byte to each page of 256 MiB: few instructions, and much work for the kernel.
;; limits: cpu=20ms
;; want: limit cpu
(module
  (memory (export "memory") 4096)
  (func (export "fletch_decode") (local $at i32)
    (loop $again
      (i32.store8 (local.get $at) (i32.const 1))
      (local.set $at (i32.and (i32.add (local.get $at) (i32.const 4096)) (i32.const 0xfff_ffff)))
      (br $again))))
