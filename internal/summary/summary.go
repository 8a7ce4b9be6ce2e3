// Package summary gathers a table's statistics in one pass, in memory that does not follow its rows.
package summary

import (
	"bytes"
	"math"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/fletchio/fletch/internal/arrays"
	"github.com/fletchio/fletch/internal/cell"
)

const (
	sampleRows  = 5
	longestCell = 200
)

// Collector sees a table's batches in turn.
type Collector struct {
	Rows int64
	// Sample is the first rows, as text that may be cut short. A null is nil.
	Sample  [][]*string
	Columns []*Column
	plain   *arrow.Schema
}

// Column is what is known of one column.
type Column struct {
	arrow.Field
	Count, Nulls int64
	// Min and Max are nil for a column with no order or no values.
	Min, Max *string
	// Numbers is nil unless the column holds numbers, booleans or times.
	Numbers *Numbers

	least, most extreme
}

// extreme is a value's place in its column's order. Fields that the type does not use stay zero.
type extreme struct {
	float float64
	whole int64
	text  []byte
}

// New returns a collector for a schema.
func New(schema *arrow.Schema) *Collector {
	c := &Collector{plain: arrays.PlainSchema(schema), Sample: [][]*string{}}
	for _, field := range schema.Fields() {
		c.Columns = append(c.Columns, &Column{Field: field})
	}
	return c
}

// Add counts a batch, and does not keep it.
func (c *Collector) Add(batch arrow.RecordBatch) error {
	batch = arrays.PlainBatch(memory.NewGoAllocator(), batch, c.plain)
	defer batch.Release()
	c.Rows += batch.NumRows()
	for row := 0; len(c.Sample) < sampleRows && row < int(batch.NumRows()); row++ {
		cells := make([]*string, len(c.Columns))
		for i, arr := range batch.Columns() {
			cells[i] = Cell(arr, row, longestCell)
		}
		c.Sample = append(c.Sample, cells)
	}
	for i, arr := range batch.Columns() {
		c.Columns[i].add(arr, max(256, min(sketchSize, sketchBudget/len(c.Columns))))
	}
	return nil
}

// Cell returns a value's text, cut to about most bytes, or nil for a null.
func Cell(arr arrow.Array, row, most int) *string {
	if cell.IsNull(arr, row) {
		return nil
	}
	text := cell.TextUpTo(arr, most)(nil, row)
	if len(text) > most {
		return new(strings.ToValidUTF8(string(text[:most]), "") + "…")
	}
	return new(string(text))
}

func (c *Column) add(arr arrow.Array, sketch int) {
	if extension, ok := arr.(array.ExtensionArray); ok {
		arr = extension.Storage()
	}
	id := arr.DataType().ID()
	if id == arrow.NULL || arrow.IsUnion(id) {
		for row := range arr.Len() {
			if cell.IsNull(arr, row) {
				c.Nulls++
			} else {
				c.Count++
			}
		}
		return
	}
	c.Nulls, c.Count = c.Nulls+int64(arr.NullN()), c.Count+int64(arr.Len()-arr.NullN())
	key, numeric := keys(arr)
	if key == nil {
		return
	}
	if numeric && c.Numbers == nil {
		c.Numbers = newNumbers(sketch)
	}
	leastRow, mostRow, seen := -1, -1, c.Min != nil
	for start, n := range arrays.ValidRuns(arr.Data(), 0, arr.Len()) {
		for row := start; row < start+n; row++ {
			k := key(row)
			if math.IsNaN(k.float) {
				continue
			}
			if numeric {
				c.Numbers.add(k.float)
			}
			if !seen || k.before(&c.least) {
				c.least, leastRow = k, row
			}
			if !seen || c.most.before(&k) {
				c.most, mostRow = k, row
			}
			seen = true
		}
	}
	if leastRow >= 0 {
		c.Min, c.least.text = Cell(arr, leastRow, longestCell), bytes.Clone(c.least.text)
	}
	if mostRow >= 0 {
		c.Max, c.most.text = Cell(arr, mostRow, longestCell), bytes.Clone(c.most.text)
	}
}

func (a *extreme) before(b *extreme) bool {
	if a.float != b.float {
		return a.float < b.float
	}
	if a.whole != b.whole {
		return a.whole < b.whole
	}
	return a.text != nil && bytes.Compare(a.text, b.text) < 0
}

func wholes[T ~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32](data arrow.ArrayData) func(int) extreme {
	values := arrow.GetData[T](arrays.Bytes(data, 1))
	return func(row int) extreme {
		v := values[data.Offset()+row]
		return extreme{float: float64(v), whole: int64(v)}
	}
}

// keys returns nil for a type with no order.
func keys(arr arrow.Array) (key func(row int) extreme, numeric bool) {
	switch a := arr.(type) {
	case *array.Boolean:
		return func(row int) extreme {
			if a.Value(row) {
				return extreme{float: 1}
			}
			return extreme{}
		}, true
	case *array.Int8:
		return wholes[int8](a.Data()), true
	case *array.Int16:
		return wholes[int16](a.Data()), true
	case *array.Int32, *array.Date32, *array.Time32:
		return wholes[int32](a.Data()), true
	case *array.Int64, *array.Date64, *array.Time64, *array.Timestamp, *array.Duration:
		return wholes[int64](a.Data()), true
	case *array.Uint8:
		return wholes[uint8](a.Data()), true
	case *array.Uint16:
		return wholes[uint16](a.Data()), true
	case *array.Uint32:
		return wholes[uint32](a.Data()), true
	case *array.Uint64:
		return func(row int) extreme {
			return extreme{float: float64(a.Value(row)), whole: int64(a.Value(row) ^ 1<<63)}
		}, true
	case *array.Float16:
		return func(row int) extreme { return extreme{float: float64(a.Value(row).Float32())} }, true
	case *array.Float32:
		return func(row int) extreme { return extreme{float: float64(a.Value(row))} }, true
	case *array.Float64:
		return func(row int) extreme { return extreme{float: a.Value(row)} }, true
	case *array.String:
		offsets, all := a.ValueOffsets(), arrays.Bytes(a.Data(), 2)
		if all == nil {
			all = []byte{}
		}
		return func(row int) extreme { return extreme{text: all[offsets[row]:offsets[row+1]]} }, false
	}
	if !arrow.IsDecimal(arr.DataType().ID()) {
		return nil, false
	}
	return decimalKeys(arr), true
}

// decimalKeys orders decimals that round to the same float by their bytes, most significant first.
func decimalKeys(arr arrow.Array) func(int) extreme {
	text, width, stored := cell.Text(arr), arrays.Width(arr.DataType()), arrays.Bytes(arr.Data(), 1)
	var scratch []byte
	return func(row int) extreme {
		scratch = text(scratch[:0], row)
		nearest, _ := strconv.ParseFloat(string(scratch), 64) // It is a number's text.
		ordered := make([]byte, width)
		for i, b := range stored[(arr.Data().Offset()+row)*width:][:width] {
			ordered[width-1-i] = b
		}
		ordered[0] ^= 0x80
		return extreme{float: nearest, text: ordered}
	}
}
