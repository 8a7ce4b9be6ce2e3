package main

import (
	"fmt"
	"slices"
)

// rows cuts a data set's bytes into rows, and tells the padding at the end from them.
type rows struct {
	file   *file
	member *member
	count  int64
	// longestPadding is under a record. A writer that adds a whole one is understood only if some
	// variable is numeric, since blanks are no number that anyone stores.
	longestPadding int

	buffer, rest []byte
	ended        bool
}

func newRows(f *file, m *member) *rows {
	r := &rows{file: f, member: m, longestPadding: recordSize - 1}
	if slices.ContainsFunc(m.variables, func(v variable) bool { return v.numeric }) {
		r.longestPadding = recordSize
	}
	return r
}

// next returns a row that is valid until the next call, or nil at the end.
func (r *rows) next() ([]byte, error) {
	size, declared := r.member.rowSize, r.member.rows
	if !r.ended && len(r.rest) <= size+recordSize {
		r.refill(size + recordSize)
	}
	atPadding := r.ended && len(r.rest) <= r.longestPadding && blank(r.rest)
	switch offset := r.file.offset; {
	case atPadding && r.count >= declared:
		if declared == 0 && offset%recordSize != 0 {
			return nil, fmt.Errorf("byte %d: the file ends after row %d but inside an 80-byte record, so it is truncated", offset, r.count)
		}
		return nil, nil
	case size == 0:
		return nil, fmt.Errorf("byte %d: the data set has rows but no variables", offset-int64(len(r.rest)))
	case declared > 0 && r.count == declared:
		return nil, fmt.Errorf("byte %d: more data follows the %d rows that the header declares", offset-int64(len(r.rest)), declared)
	case len(r.rest) < size && declared > 0:
		return nil, fmt.Errorf("byte %d: the data ends after %d of its %d rows, so the file is truncated", offset, r.count, declared)
	case len(r.rest) < size:
		return nil, fmt.Errorf("byte %d: the data ends inside row %d, so the file is truncated or has bytes added", offset, r.count+1)
	}
	row := r.rest[:size]
	r.rest = r.rest[size:]
	r.count++
	return row, nil
}

// refill gets more than n bytes ahead, or to the end.
func (r *rows) refill(n int) {
	r.buffer = append(r.buffer[:0], r.rest...)
	for !r.ended && len(r.buffer) <= n {
		data := r.file.data()
		r.buffer, r.ended = append(r.buffer, data...), len(data) == 0
	}
	r.rest = r.buffer
}
