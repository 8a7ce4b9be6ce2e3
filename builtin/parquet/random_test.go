package parquet_test

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/fletchio/fletch/internal/arrays"
)

var le = binary.LittleEndian

// commonTypes are those that arrow-go also reads and writes.
var commonTypes = []arrow.DataType{
	arrow.FixedWidthTypes.Boolean, arrow.PrimitiveTypes.Int8, arrow.PrimitiveTypes.Uint8, arrow.PrimitiveTypes.Int16,
	arrow.PrimitiveTypes.Uint16, arrow.PrimitiveTypes.Int32, arrow.PrimitiveTypes.Uint32, arrow.PrimitiveTypes.Int64,
	arrow.PrimitiveTypes.Uint64, arrow.FixedWidthTypes.Float16, arrow.PrimitiveTypes.Float32, arrow.PrimitiveTypes.Float64,
	arrow.BinaryTypes.String, arrow.BinaryTypes.String, arrow.BinaryTypes.String, arrow.BinaryTypes.Binary,
	&arrow.FixedSizeBinaryType{ByteWidth: 3}, &arrow.FixedSizeBinaryType{ByteWidth: 8}, &arrow.FixedSizeBinaryType{ByteWidth: 20},
	arrow.FixedWidthTypes.Date32, arrow.FixedWidthTypes.Time32ms, arrow.FixedWidthTypes.Time64us, arrow.FixedWidthTypes.Time64ns,
	arrow.FixedWidthTypes.Timestamp_ms, &arrow.TimestampType{Unit: arrow.Microsecond}, arrow.FixedWidthTypes.Timestamp_ns,
	&arrow.Decimal128Type{Precision: 9, Scale: 2}, &arrow.Decimal128Type{Precision: 18}, &arrow.Decimal128Type{Precision: 25, Scale: 25},
	&arrow.Decimal256Type{Precision: 50, Scale: 3},
}

var rareTypes = []arrow.DataType{
	arrow.Null, arrow.BinaryTypes.LargeString, arrow.BinaryTypes.LargeBinary, arrow.BinaryTypes.StringView, arrow.BinaryTypes.BinaryView,
	arrow.FixedWidthTypes.Date64, arrow.FixedWidthTypes.Time32s, arrow.FixedWidthTypes.Timestamp_s, arrow.FixedWidthTypes.Duration_s,
	arrow.FixedWidthTypes.MonthInterval, arrow.FixedWidthTypes.DayTimeInterval, arrow.FixedWidthTypes.MonthDayNanoInterval,
	&arrow.Decimal32Type{Precision: 9, Scale: 1}, &arrow.Decimal64Type{Precision: 9}, &arrow.Decimal64Type{Precision: 17, Scale: 4},
	&arrow.Decimal256Type{Precision: 12}, extensions.NewUUIDType(), extensions.NewBool8Type(),
	&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String},
	&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Uint32, ValueType: arrow.BinaryTypes.StringView, Ordered: true},
	&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int64, ValueType: arrow.BinaryTypes.LargeBinary},
}

// maker builds arrays as awkward as Arrow allows: at an offset, and with values under their nulls.
type maker struct {
	*rand.Rand
	// rare allows every type. tidy leaves out offsets and hidden items, which arrow-go's writer mishandles.
	rare, tidy bool
}

func newMaker(seed int) maker { return maker{Rand: rand.New(rand.NewPCG(uint64(seed), 1))} }

func pick[T any](m maker, choices ...T) T { return choices[m.IntN(len(choices))] }

func (m maker) field(name string, depth int) arrow.Field {
	f := arrow.Field{Name: name, Type: pick(m, commonTypes...), Nullable: m.IntN(4) > 0}
	switch shape := m.IntN(14); {
	case depth == 0 || shape > 7:
		if m.rare && m.IntN(2) == 0 {
			f.Type = pick(m, rareTypes...)
		}
	case shape < 2:
		f.Type = arrow.ListOfField(m.field("element", depth-1))
	case shape < 4:
		f.Type = arrow.StructOf(m.field("a", depth-1), m.field("b", depth-1))
	case shape == 4:
		f.Type = arrow.MapOf(pick(m, commonTypes...), m.field("value", depth-1).Type)
	case !m.rare:
	case shape < 7:
		item := m.field("item", depth-1)
		f.Type = pick[arrow.DataType](m, arrow.LargeListOfField(item), arrow.ListViewOfField(item), arrow.LargeListViewOfField(item),
			arrow.FixedSizeListOfField(int32(1+m.IntN(3)), item))
	default:
		inner := arrow.StructOf(m.field("a", depth-1))
		values := pick[arrow.DataType](m, pick(m, commonTypes...), inner)
		f.Nullable, f.Type = true, pick[arrow.DataType](m, arrow.RunEndEncodedOf(arrow.PrimitiveTypes.Int32, values),
			&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int16, ValueType: values})
	}
	f.Nullable = f.Nullable || f.Type.ID() == arrow.NULL
	return f
}

func (m maker) table(most int) table {
	fields := make([]arrow.Field, 1+m.IntN(4))
	for i := range fields {
		fields[i] = m.field(fmt.Sprint("c", i), m.IntN(4))
	}
	tb := table{schema: arrow.NewSchema(fields, nil)}
	for range 1 + m.IntN(3) {
		rows, columns := 1+m.IntN(pick(m, 3, 70, most)), []arrow.Array{}
		for _, f := range fields {
			columns = append(columns, array.MakeFromData(m.data(f, rows)))
		}
		tb.batches = append(tb.batches, array.NewRecordBatch(tb.schema, columns, int64(rows)))
	}
	return tb
}

func (m maker) data(f arrow.Field, rows int) arrow.ArrayData {
	offset := pick(m, 0, m.IntN(11))
	if m.tidy {
		offset = 0
	}
	n, storage := offset+rows, arrays.Storage(f.Type)
	buffers, valid, nulls := []*memory.Buffer{nil}, make([]byte, n/8+1), 0
	share := pick(m, 0, 0.05, 0.5, 0.5, 1)
	for i := range n {
		null := f.Nullable && m.Float64() < share || storage.ID() == arrow.NULL
		if bitutil.SetBitTo(valid, i, !null); null && i >= offset {
			nulls++
		}
	}
	if storage.ID() == arrow.RUN_END_ENCODED {
		nulls = 0
	} else if nulls > 0 && storage.ID() != arrow.NULL {
		buffers[0] = memory.NewBufferBytes(valid)
	}
	add := func(b []byte) { buffers = append(buffers, memory.NewBufferBytes(b)) }
	integers := func(width int, values []int) {
		var b []byte
		for _, value := range values {
			b = le.AppendUint64(b, uint64(value))[:len(b)+width]
		}
		add(b)
	}
	var children []arrow.ArrayData
	// Few distinct values make dictionaries pay, and staying on one makes runs.
	distinct, stay, last := pick(m, 1, 5, 300, 1<<62), pick(m, 0, 0, 0.95), 0
	next := func() maker {
		if m.Float64() >= stay {
			last = m.IntN(distinct)
		}
		return newMaker(last)
	}
	switch dt := storage.(type) {
	case *arrow.NullType:
	case *arrow.BooleanType:
		bits := make([]byte, n/8+1)
		for i := range n {
			bitutil.SetBitTo(bits, i, next().IntN(2) == 0)
		}
		add(bits)
	case *arrow.DictionaryType:
		size, indexes := 1+m.IntN(100), make([]int, n)
		for i := range indexes {
			indexes[i] = next().IntN(size)
		}
		integers(arrays.Width(dt), indexes)
		values := m.data(arrow.Field{Type: dt.ValueType, Nullable: f.Nullable && m.IntN(4) == 0}, size)
		return array.NewDataWithDictionary(f.Type, rows, buffers, nulls, offset, values.(*array.Data))
	case *arrow.RunEndEncodedType:
		ends := array.NewInt32Builder(memory.DefaultAllocator)
		for end := 0; end < n; {
			end += 1 + m.IntN(9)
			ends.Append(int32(end))
		}
		values := m.data(arrow.Field{Type: dt.Encoded(), Nullable: true}, ends.Len())
		children = append(children, ends.NewArray().Data(), values)
	case arrow.BinaryViewDataType:
		views, text := make([]arrow.ViewHeader, n), []byte{}
		for i := range views {
			value := next().text()
			if views[i].SetString(value); !views[i].IsInline() {
				views[i].SetIndexOffset(0, int32(len(text)))
				text = append(text, value...)
			}
		}
		add(arrow.GetBytes(views))
		add(text)
	case arrow.BinaryDataType:
		offsets, text := []int{0}, []byte{}
		for range n {
			text = append(text, next().text()...)
			offsets = append(offsets, len(text))
		}
		integers(arrays.OffsetWidth(dt), offsets)
		add(text)
	case *arrow.StructType:
		for _, member := range dt.Fields() {
			children = append(children, m.data(member, n))
		}
	case *arrow.FixedSizeListType:
		children = append(children, m.data(dt.ElemField(), n*int(dt.Len())))
	case *arrow.ListViewType, *arrow.LargeListViewType:
		offsets, sizes := make([]int, n), make([]int, n)
		for i := range n {
			offsets[i], sizes[i] = m.IntN(n), m.IntN(4)
		}
		integers(arrays.OffsetWidth(dt), offsets)
		integers(arrays.OffsetWidth(dt), sizes)
		children = append(children, m.data(dt.(arrow.ListLikeType).ElemField(), n+4))
	case arrow.ListLikeType:
		offsets := make([]int, n+1)
		for i := range n {
			if offsets[i+1] = offsets[i]; bitutil.BitIsSet(valid, i) || !m.tidy {
				offsets[i+1] += m.IntN(4)
			}
		}
		integers(arrays.OffsetWidth(dt), offsets)
		children = append(children, m.data(dt.ElemField(), offsets[n]))
	default:
		var values []byte
		for range n {
			values = append(values, next().fixed(dt)...)
		}
		add(values)
	}
	return array.NewData(f.Type, rows, buffers, children, nulls, offset)
}

func (m maker) text() string {
	var b strings.Builder
	for range m.IntN(pick(m, 3, 9, 30, 120)) {
		b.WriteString(pick(m, "a", "a", "a", "b", "z", "\x00", "é", "\U0010ffff"))
	}
	return b.String()
}

// fixed returns a value that Parquet can hold.
func (m maker) fixed(dt arrow.DataType) []byte {
	value := make([]byte, arrays.Width(dt)+8)
	for i := range value {
		value[i] = byte(m.Uint32())
	}
	switch dt := dt.(type) {
	case arrow.DecimalType:
		for i := int(dt.GetPrecision()) * 2 / 5; i < len(value); i++ {
			value[i] = byte(int8(value[i-1]) >> 7)
		}
	case *arrow.Date64Type:
		le.PutUint64(value, uint64((m.Int64N(200_000)-100_000)*86400_000))
	case *arrow.Date32Type, *arrow.Time32Type, *arrow.Time64Type, *arrow.MonthIntervalType:
		le.PutUint64(value, m.Uint64N(86400))
	case *arrow.TimestampType:
		le.PutUint64(value, uint64(m.Int64()>>30-1<<32))
	case *arrow.DayTimeIntervalType:
		value[3], value[7] = 0, 0
	case *arrow.MonthDayNanoIntervalType:
		value[3], value[7] = 0, 0
		le.PutUint64(value[8:], m.Uint64N(1<<32)*1e6)
	}
	return value[:len(value)-8]
}
