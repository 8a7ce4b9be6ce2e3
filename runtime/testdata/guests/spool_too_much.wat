;; Asks to read its batches twice, when they are more than may be spooled.
;; manifest: spool = true
;; limits: spool=1MiB
;; want: limit spool
(module
  (memory (export "memory") 1)
  (func (export "fletch_encode")))
