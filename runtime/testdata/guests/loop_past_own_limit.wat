;; Loops for ever, under the lower limit of its own manifest.
;; manifest: limits.cpu = "10ms"
;; want: limit cpu: of 10ms; the codec's manifest sets it
(module
  (memory (export "memory") 1)
  (func (export "fletch_decode") (loop $again (br $again))))
