;; Loops for ever, with a manifest that asks for more time than the host gives.
;; limits: cpu=20ms
;; manifest: limits.cpu = "1h"
;; want: limit cpu: of 20ms
(module
  (memory (export "memory") 1)
  (func (export "fletch_decode") (loop $again (br $again))))
