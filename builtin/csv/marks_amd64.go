//go:build !purego

package csv

func findMarks(out []marks, text []byte, delimiter, quote byte) {
	if len(out) > 0 {
		_ = text[len(out)*blockSize-1]
		findMarksSSE2(&out[0], &text[0], len(out), uint64(delimiter)*eachByte, uint64(quote)*eachByte)
	}
}

// findMarksSSE2 is the twin of findMarksGo. Every amd64 processor has SSE2.
//
//go:noescape
func findMarksSSE2(out *marks, text *byte, blocks int, delimiters, quotes uint64)
