//go:build !amd64 || purego

package csv

func findMarks(out []marks, text []byte, delimiter, quote byte) {
	findMarksGo(out, text, delimiter, quote)
}
