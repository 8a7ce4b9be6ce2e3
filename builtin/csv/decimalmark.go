package csv

import (
	"bytes"
	"cmp"
)

// guessMarks returns the decimal mark of each column of a sample, or 0 where it cannot be told.
//
// Semicolons come from places with decimal commas, so there a column follows its own evidence, or
// else the other columns'. Elsewhere 1,2 could be a list: it is a number between tabs or bars if no
// column has points, and never between commas. But there it does put 12.000 in doubt.
func guessMarks(g *grid, width int, base notation) []byte {
	if base.mark != 0 || g.delimiter == ',' && bytes.IndexByte(g.chunk.text, g.quote) < 0 {
		return bytes.Repeat([]byte{cmp.Or(base.mark, '.')}, width)
	}
	marks := make([]byte, width)
	for column := range marks {
		for _, base.mark = range []byte(".,") {
			if base.provesMark(g, column) {
				marks[column] = base.mark
			}
		}
	}
	var usual byte
	switch point, comma := bytes.Contains(marks, []byte(".")), bytes.Contains(marks, []byte(",")); {
	case comma && !point && g.delimiter == ',':
		return bytes.ReplaceAll(marks, []byte(","), []byte("."))
	case comma && !point:
		usual = ','
	case g.delimiter != ';' || point && !comma:
		return bytes.Repeat([]byte("."), width)
	}
	return bytes.ReplaceAll(marks, []byte{0}, []byte{usual})
}

// provesMark reports whether a column is all numbers, in one of which n's mark must be a decimal mark.
// The other mark may stand between thousands.
func (n notation) provesMark(g *grid, column int) bool {
	proved := false
	for row := 0; row < g.rows && !proved; row++ {
		text := g.field(row, column).text
		proved = bytes.IndexByte(text, n.mark) >= 0 && !couldBeThousands(text) && !n.isNull(text)
	}
	if n.thousands == nil {
		n.thousands = []string{string(n.mark ^ '.' ^ ',')}
	}
	return proved && n.narrowColumn(floatKind, g, column) != 0
}
