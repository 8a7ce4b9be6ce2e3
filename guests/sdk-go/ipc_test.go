package sdk

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/fletchio/fletch/codec"
	checked "github.com/fletchio/fletch/internal/ipc"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// rewrite passes a stream through arrow-go's reader and writer.
func rewrite(t *testing.T, stream []byte) []byte {
	t.Helper()
	reader := must(ipc.NewReader(bytes.NewReader(stream)))
	defer reader.Release()
	var out bytes.Buffer
	writer := ipc.NewWriter(&out, ipc.WithSchema(reader.Schema()))
	for reader.Next() {
		if err := writer.Write(reader.RecordBatch()); err != nil {
			t.Fatal(err)
		}
	}
	if err := errors.Join(reader.Err(), writer.Close()); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// acceptedRows counts the rows as the host does, with every check that it makes of a guest.
func acceptedRows(t *testing.T, stream []byte) (rows int, err error) {
	reader, err := checked.ReadStream(t.Context(), bytes.NewReader(stream), checked.Config{Allocator: memory.DefaultAllocator, Limits: codec.Limits{}.WithDefaults()})
	if err != nil {
		return 0, err
	}
	defer reader.Release()
	for reader.Next() {
		rows += int(reader.RecordBatch().NumRows())
	}
	return rows, reader.Err()
}

func TestRandomTablesSurviveArrowGoAndTheHost(t *testing.T) {
	for seed := range uint64(500) {
		want := randomTable(seed)
		stream := must(Host{BatchRows: int(seed % 12), BatchBytes: int(seed % 3 * 200)}.decodeToStream(want.emit, nil))
		if got, err := readTable(stream); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d: got %v, %v\nwant %v", seed, got, err, want)
		}
		if got, err := readTable(rewrite(t, stream)); err != nil || !reflect.DeepEqual(got.Rows, want.Rows) {
			t.Fatalf("seed %d, from arrow-go: got %v, %v\nwant %v", seed, got, err, want)
		}
		if rows, err := acceptedRows(t, stream); err != nil || rows != len(want.Rows) {
			t.Fatalf("seed %d: the host took %d of %d rows: %v", seed, rows, len(want.Rows), err)
		}
	}
}

// A round trip would not show a mistake that the reader and the writer share.
func TestEachTypeMeansTheSameToArrowGo(t *testing.T) {
	item := []Field{{Name: "item", Type: Int8, Nullable: true}}
	pair := []Field{{Name: "key", Type: String}, {Name: "value", Type: Bool, Nullable: true}}
	for _, c := range []struct {
		field      Field
		value      any
		name, json string
	}{
		{Field{Type: Null}, nil, "null", `null`},
		{Field{Type: Bool}, true, "bool", `true`},
		{Field{Type: Int8}, int64(-128), "int8", `-128`},
		{Field{Type: Int16}, int64(-300), "int16", `-300`},
		{Field{Type: Int32}, int64(-70000), "int32", `-70000`},
		{Field{Type: Int64}, int64(-1 << 40), "int64", `-1099511627776`},
		{Field{Type: Uint8}, uint64(255), "uint8", `255`},
		{Field{Type: Uint16}, uint64(65535), "uint16", `65535`},
		{Field{Type: Uint32}, uint64(1 << 31), "uint32", `2147483648`},
		{Field{Type: Uint64}, uint64(1 << 63), "uint64", `9223372036854775808`},
		{Field{Type: Float16}, uint64(0x3E00), "float16", `1.5`},
		{Field{Type: Float32}, 0.25, "float32", `0.25`},
		{Field{Type: Float64}, 0.1, "float64", `0.1`},
		{Field{Type: String}, "é", "utf8", `"é"`},
		{Field{Type: Binary}, []byte("abc"), "binary", `"YWJj"`},
		{Field{Type: FixedSizeBinary, Size: 3}, []byte("abc"), "fixed_size_binary[3]", `"YWJj"`},
		{Field{Type: Decimal32, Precision: 5, Scale: 2}, int64(-12345), "decimal32(5, 2)", `"-123.45"`},
		{Field{Type: Decimal64, Precision: 15, Scale: 2}, int64(-12345), "decimal64(15, 2)", `"-123.45"`},
		{Field{Type: Decimal128, Precision: 25, Scale: 2}, int64(-12345), "decimal(25, 2)", `"-123.45"`},
		{Field{Type: Decimal256, Precision: 45, Scale: 2}, int64(-12345), "decimal256(45, 2)", `"-123.45"`},
		{Field{Type: Date32}, int64(31), "date32", `"1970-02-01"`},
		{Field{Type: Date64}, int64(86400e3), "date64", `"1970-01-02"`},
		{Field{Type: Time, Unit: Second}, int64(61), "time32[s]", `"00:01:01"`},
		{Field{Type: Time, Unit: Nanosecond}, int64(1), "time64[ns]", `"00:00:00.000000001"`},
		{Field{Type: Timestamp, Unit: Millisecond, Zone: "UTC"}, int64(1000), "timestamp[ms, tz=UTC]", `"1970-01-01T00:00:01Z"`},
		{Field{Type: Duration, Unit: Microsecond}, int64(7), "duration[us]", `"7us"`},
		{Field{Type: MonthInterval}, int64(7), "month_interval", `{"months":7}`},
		{Field{Type: DayTimeInterval}, []byte{0: 1, 4: 2, 7: 0}, "day_time_interval", `{"days":1,"milliseconds":2}`},
		{Field{Type: MonthDayNanoInterval}, []byte{0: 1, 4: 2, 8: 3, 15: 0}, "month_day_nano_interval", `{"months":1,"days":2,"nanoseconds":3}`},
		{Field{Type: List, Children: item}, []any{int64(1), nil}, "list<item: int8, nullable>", `[1,null]`},
		{Field{Type: FixedSizeList, Size: 2, Children: item}, []any{nil, int64(1)}, "fixed_size_list<item: int8, nullable>[2]", `[null,1]`},
		{Field{Type: Struct, Children: pair}, []any{"k", true}, "struct<key: utf8, value: bool", `{"key":"k","value":true}`},
		{Field{Type: Map, Children: pair}, []any{[]any{"k", nil}}, "map<utf8, bool", `[{"key":"k","value":null}]`},
		{Field{Type: Union, Children: pair}, []any{int64(1), true}, "dense_union<", `[1,true]`},
	} {
		c.field.Nullable, c.field.Metadata = true, map[string]string{"label": "x"}
		table := Table{Schema{Fields: []Field{c.field}}, [][]any{{c.value}}}
		reader := must(ipc.NewReader(bytes.NewReader(must(Host{}.decodeToStream(table.emit, nil)))))
		if !reader.Next() {
			t.Fatalf("%s: %v", c.name, reader.Err())
		}
		field, got := reader.Schema().Field(0), must(json.Marshal(reader.RecordBatch().Column(0)))
		if !strings.HasPrefix(field.Type.String(), c.name) || string(got) != "["+c.json+"]" || field.Metadata.ToMap()["label"] != "x" {
			t.Errorf("got %v with %s, want %s with %s", field, got, c.name, c.json)
		}
		reader.Release()
	}
}

func TestSparseUnionsWithTheirOwnCodesAreRead(t *testing.T) {
	union := arrow.SparseUnionOf([]arrow.Field{{Name: "n", Type: arrow.PrimitiveTypes.Int32}, {Name: "s", Type: arrow.BinaryTypes.String}}, []int8{9, 4})
	schema := arrow.NewSchema([]arrow.Field{{Name: "u", Type: union}}, nil)
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(`[{"u":[4,"x"]},{"u":[9,7]}]`))
	if err != nil {
		t.Fatal(err)
	}
	defer batch.Release()
	var stream bytes.Buffer
	writer := ipc.NewWriter(&stream, ipc.WithSchema(schema))
	if err := errors.Join(writer.Write(batch), writer.Close()); err != nil {
		t.Fatal(err)
	}
	want := [][]any{{[]any{int64(1), "x"}}, {[]any{int64(0), int64(7)}}}
	if got := must(readTable(stream.Bytes())).Rows; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestDictionariesGrowAcrossBatches(t *testing.T) {
	colour := Field{Name: "colour", Type: Dictionary, Children: []Field{{Type: String}}}
	words := []string{"", "", "red", "red", "blue", "red", "blue", "red"}
	decode := func(_ *Call, _ *Input, w *TableWriter) error {
		err := w.Begin(Schema{Fields: []Field{{Name: "s", Type: Struct, Nullable: true, Children: []Field{colour}}}})
		indexes := map[string]int{}
		for i := 0; err == nil && i < len(words); i++ {
			if column := w.Column(0); words[i] == "" {
				column.AppendNull()
			} else {
				if _, known := indexes[words[i]]; !known {
					indexes[words[i]] = len(indexes)
					column.Child(0).Child(0).AppendString(words[i])
				}
				column.Child(0).AppendInt(int64(indexes[words[i]]))
				column.EndNested()
			}
			err = w.EndRow()
		}
		return err
	}
	stream := must(Host{BatchRows: 2}.decodeToStream(decode, nil))
	if rows, err := acceptedRows(t, stream); err != nil || rows != len(words) {
		t.Errorf("the host took %d rows: %v", rows, err)
	}
	reader, table := must(ipc.NewReader(bytes.NewReader(stream))), must(readTable(stream))
	defer reader.Release()
	for i, word := range words {
		if i%2 == 0 && !reader.Next() {
			t.Fatal(reader.Err())
		}
		theirs := reader.RecordBatch().Column(0).(*array.Struct)
		if word == "" && (table.Rows[i][0] != nil || theirs.IsValid(i%2)) ||
			word != "" && (table.Rows[i][0].([]any)[0] != word || theirs.Field(0).ValueStr(i%2) != word) {
			t.Errorf("row %d: got %v and %v, want %q", i, table.Rows[i], theirs, word)
		}
	}
	must(Host{}.Encode(func(_ *Call, r *TableReader, _ *bufio.Writer) error {
		if got := r.Schema().Fields[0].Children[0]; got.Type != String || got.Name != "colour" {
			t.Errorf("an encoder got %+v", got)
		}
		for range r.Batches() {
		}
		return nil
	}, table))
}

// touchAll reads the ends of every array in a stream, as an encoder may.
func touchAll(stream []byte) error {
	var touch func(a *Array)
	touch = func(a *Array) {
		for _, i := range []int{0, a.length / 2, a.length - 1} {
			switch {
			case a.length == 0 || a.IsNull(i) || a.field.Type == Struct || a.field.Type == Union:
			case a.access == asBool:
				a.Bool(i)
			case a.access != asNested:
				a.Bytes(i)
			default:
				if start, end := a.Items(i); start < end {
					a.children[len(a.children)-1].IsNull(end - 1)
				}
			}
		}
		for _, child := range a.children {
			touch(child)
		}
	}
	_, err := Host{}.encodeFromStream(func(_ *Call, r *TableReader, _ *bufio.Writer) error {
		for batch := range r.Batches() {
			for _, column := range batch.columns {
				touch(column)
			}
		}
		return nil
	}, stream)
	return err
}

func TestDamagedStreamsNeverPanic(t *testing.T) {
	for seed := range uint64(12) {
		stream := must(Host{}.decodeToStream(randomTable(seed).emit, nil))
		for i := range stream {
			if err := touchAll(stream[:i]); !errors.Is(err, ErrBadData) {
				t.Fatalf("seed %d, cut at %d: got %v", seed, i, err)
			}
			damaged := bytes.Clone(stream)
			damaged[i] ^= 1 << (i / 8 % 8)
			_ = touchAll(damaged)
		}
	}
}

func FuzzStream(f *testing.F) {
	for seed := range uint64(20) {
		f.Add(must(Host{}.decodeToStream(randomTable(seed).emit, nil)))
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		if err := touchAll(stream); err != nil && !errors.Is(err, ErrBadData) && !errors.Is(err, ErrUnsupported) {
			t.Errorf("an error of the wrong kind: %v", err)
		}
	})
}
