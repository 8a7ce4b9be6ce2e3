package csv

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestMarksAgreeWithTheirTwinAndAPlainLoop(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		delimiter, quote := rapid.ByteMax(127).Draw(t, "delimiter"), rapid.ByteMax(127).Draw(t, "quote")
		blocks, skew := rapid.IntRange(0, 4).Draw(t, "blocks"), rapid.IntRange(0, 15).Draw(t, "skew")
		near := rapid.SampledFrom([]byte{delimiter, quote, '\n', '\r', delimiter ^ 1, delimiter | 0x80, '\n' | 0x80, 0, 0xff})
		text := rapid.SliceOfN(rapid.OneOf(near, rapid.Byte()), skew+blocks*blockSize, skew+blocks*blockSize).Draw(t, "text")[skew:]
		want, fast, twin := make([]marks, blocks), make([]marks, blocks), make([]marks, blocks)
		for at, c := range text {
			m := &want[at/blockSize]
			for word, wanted := range map[*uint64]byte{&m.delimiter: delimiter, &m.quote: quote, &m.lf: '\n', &m.cr: '\r'} {
				if c == wanted {
					*word |= 1 << (at % blockSize)
				}
			}
		}
		findMarks(fast, text, delimiter, quote)
		findMarksGo(twin, text, delimiter, quote)
		if !slices.Equal(fast, want) || !slices.Equal(twin, want) {
			t.Fatalf("got %x and %x, want %x", fast, twin, want)
		}
	})
}
