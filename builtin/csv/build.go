package csv

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/fletchio/fletch/internal/arrays"
	"github.com/fletchio/fletch/internal/batches"
)

// builder parses one column of a grid straight into Arrow buffers.
type builder struct {
	*grid
	*notation
	column   int
	mem      memory.Allocator
	buffers  [3]*memory.Buffer // validity, then as the type lays them out
	owned    []*memory.Buffer
	nullRows int
}

// filler fills a builder's buffers, and returns the number of rows before the first that does not fit.
type filler func(*builder) int

// build returns the column as an array, or nil and the first row that does not fit its type.
func (c *column) build(g *grid, mem memory.Allocator) (arrow.Array, int) {
	b := builder{grid: g, notation: &c.notation, column: c.index, mem: mem}
	defer func() { batches.ReleaseAll(b.owned) }()
	if row := c.fill(&b); row < g.rows {
		return nil, row
	}
	buffers := b.buffers[:2]
	if b.buffers[2] != nil {
		buffers = b.buffers[:]
	}
	data := array.NewData(c.field.Type, g.rows, buffers, nil, b.nullRows, 0)
	defer data.Release()
	return array.MakeFromData(data), g.rows
}

// allocate makes buffer i, whose bytes the caller must all set.
func (b *builder) allocate(i, size int) []byte {
	if size == 0 {
		b.buffers[i] = memory.NewBufferBytes(nil)
		return nil
	}
	b.buffers[i] = memory.NewBufferWithAllocator(arrays.Dirty(b.mem, size), b.mem)
	b.owned = append(b.owned, b.buffers[i])
	return b.buffers[i].Bytes()
}

func (b *builder) setNull(row int) {
	if b.nullRows++; b.nullRows == 1 {
		valid := b.allocate(0, (b.rows+7)/8)
		memory.Set(valid, 0xff)
		valid[len(valid)-1] >>= -b.rows & 7
	}
	bitutil.ClearBit(b.buffers[0].Bytes(), row)
}

// mayStrip is false for most of the bytes that a field can start or end with and be left as it is.
func mayStrip(c, quote byte) bool { return c <= ' ' || c == quote }

// parseValues is the loop of every type but string.
func parseValues[T any](b *builder, out []T, parse func([]byte) (T, bool)) int {
	text, starts, stride, quote := b.chunk.text, b.starts, b.stride, b.quote
	for row, i := 0, b.column; row < len(out); row, i = row+1, i+stride {
		var value []byte
		if start, end := starts[i], starts[i+1]-1; start < end {
			if value = text[start:end]; mayStrip(value[0], quote) || value[len(value)-1] <= ' ' {
				value = b.strip(value).text
			}
		}
		// A word that the caller chose for null may also be a value, as -999 is.
		if len(value) > 0 && (b.nulls == nil || !b.isNull(value)) {
			var ok bool
			if out[row], ok = parse(value); ok {
				continue
			}
			if !b.isNull(value) {
				return row
			}
		}
		var zero T
		out[row] = zero
		b.setNull(row)
	}
	return len(out)
}

func fixedWidth[T arrow.FixedWidthType](typ arrow.DataType, parse func([]byte) (T, bool)) filler {
	width := arrays.Width(typ)
	return func(b *builder) int { return parseValues(b, arrow.GetData[T](b.allocate(1, b.rows*width)), parse) }
}

// narrowed reads an integer type that an int64 can hold.
func narrowed[T int8 | int16 | int32 | uint8 | uint16 | uint32](typ arrow.DataType, parse func([]byte) (int64, bool)) filler {
	return fixedWidth(typ, func(text []byte) (T, bool) {
		value, ok := parse(text)
		return T(value), ok && int64(T(value)) == value
	})
}

func fillBooleans(b *builder) int {
	values := b.allocate(1, b.rows)
	rows := parseValues(b, values, b.boolean)
	packed := b.allocate(1, (b.rows+7)/8)
	clear(packed)
	for row, value := range values {
		packed[row/8] |= value << (row & 7)
	}
	return rows
}

func fillStrings(b *builder) int {
	text, starts, stride, quote := b.chunk.text, b.starts, b.stride, b.quote
	most := 0
	for row, i := 0, b.column; row < b.rows; row, i = row+1, i+stride {
		most += max(int(starts[i+1]-starts[i])-1, 0)
	}
	offsets := arrow.GetData[int32](b.allocate(1, 4*(b.rows+1)))
	data, n := b.allocate(2, most), 0
	for row, i := 0, b.column; row < b.rows; row, i = row+1, i+stride {
		offsets[row] = int32(n)
		var f field
		if start, end := starts[i], starts[i+1]-1; start < end {
			if f.text = text[start:end]; mayStrip(f.text[0], quote) || f.text[len(f.text)-1] <= ' ' {
				f = b.strip(f.text)
			}
		}
		switch {
		case f.quoted && b.chunk.doubled:
			n += b.unquote(data[n:], f.text)
		case !f.quoted && (len(f.text) == 0 || b.nulls != nil && b.isNull(f.text)):
			b.setNull(row)
		default:
			n += copy(data[n:], f.text)
		}
	}
	offsets[b.rows] = int32(n)
	if n < most {
		clear(data[n:])
		b.buffers[2] = memory.SliceBuffer(b.buffers[2], 0, n)
		b.owned = append(b.owned, b.buffers[2])
	}
	return b.rows
}

// fillerFor returns nil for a type that is not read from text.
func fillerFor(typ arrow.DataType, n *notation) filler {
	switch t := typ.(type) {
	case *arrow.StringType:
		return fillStrings
	case *arrow.BooleanType:
		return fillBooleans
	case *arrow.Int8Type:
		return narrowed[int8](t, n.int64)
	case *arrow.Int16Type:
		return narrowed[int16](t, n.int64)
	case *arrow.Int32Type:
		return narrowed[int32](t, n.int64)
	case *arrow.Int64Type:
		return fixedWidth(t, n.int64)
	case *arrow.Uint8Type:
		return narrowed[uint8](t, n.int64)
	case *arrow.Uint16Type:
		return narrowed[uint16](t, n.int64)
	case *arrow.Uint32Type:
		return narrowed[uint32](t, n.int64)
	case *arrow.Uint64Type:
		return fixedWidth(t, n.uint64)
	case *arrow.Float32Type:
		return fixedWidth(t, func(text []byte) (float32, bool) {
			f, ok := n.anyFloat(text, 32)
			return float32(f), ok
		})
	case *arrow.Float64Type:
		return fixedWidth(t, n.float64)
	case *arrow.Decimal128Type:
		precision := min(int(t.Precision), mostDecimalDigits)
		return fixedWidth(t, func(text []byte) (decimal128.Num, bool) { return n.decimal(text, precision, int(t.Scale)) })
	case *arrow.Date32Type:
		return fixedWidth(t, n.date)
	case *arrow.Time32Type:
		return narrowed[int32](t, func(text []byte) (int64, bool) { return n.time(text, t.Unit) })
	case *arrow.Time64Type:
		return fixedWidth(t, func(text []byte) (int64, bool) { return n.time(text, t.Unit) })
	case *arrow.TimestampType:
		return fixedWidth(t, func(text []byte) (int64, bool) { return n.timestamp(text, t.Unit, t.TimeZone != "") })
	}
	return nil
}
