package bigquery

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/fletchio/fletch"
	"github.com/fletchio/fletch/codec"
	"github.com/fletchio/fletch/internal/bigquerytest"
	wt "github.com/fletchio/fletch/internal/warehousetest"
)

var samples = []wt.Sample{
	{Type: arrow.PrimitiveTypes.Uint8, Value: "255", Stored: "int64"},
	{Type: arrow.PrimitiveTypes.Int64, Value: "-9223372036854775808", Stored: "int64"},
	{Type: arrow.PrimitiveTypes.Uint64, Value: "18446744073709551615", Stored: "decimal(38, 9)", Back: "18446744073709551615.000000000"},
	{Type: arrow.PrimitiveTypes.Float32, Value: "0.25", Stored: "float64"},
	{Type: &arrow.Decimal128Type{Precision: 6, Scale: 2}, Value: "-0.01", Stored: "decimal(38, 9)", Back: "-0.010000000"},
	{Type: &arrow.Decimal128Type{Precision: 20, Scale: 10}, Value: "0.0000000001", Stored: "decimal256(76, 38)", Back: "0.00000000010000000000000000000000000000"},
	{Type: arrow.FixedWidthTypes.Boolean, Value: "false", Stored: "bool"},
	{Type: arrow.BinaryTypes.StringView, Value: "it's `é`", Stored: "utf8"},
	{Type: arrow.BinaryTypes.LargeBinary, Value: "AP8B", Stored: "binary"},
	{Type: extensions.NewUUIDType(), Value: "00000000-0000-4000-8000-000000000001", Stored: "utf8"},
	{Type: arrow.Null, Stored: "utf8"},
	{Type: arrow.FixedWidthTypes.Date32, Value: "0001-01-01", Stored: "date32"},
	{Type: arrow.FixedWidthTypes.Time32ms, Value: "12:00:00.001", Stored: "time64[us]", Back: "12:00:00.001000"},
	{Type: &arrow.TimestampType{Unit: arrow.Nanosecond}, Value: "2024-02-29T01:02:03.000004Z", Stored: "timestamp[us]"},
	{Type: &arrow.TimestampType{Unit: arrow.Second, TimeZone: "-05:00"}, Value: "1969-12-31T23:59:59Z", Stored: "timestamp[us, tz=UTC]"},
	{Type: arrow.StructOf(wt.Field("a", arrow.PrimitiveTypes.Int8)), Value: `{"a":1}`, Stored: "struct<a: int64 nullable>"},
}

func TestWarehouse(t *testing.T) {
	server, c := start(t)
	c.CheckWarehouse("bq://p:d.")
	c.CheckTypes("bq://p:d.types", samples)
	c.CheckTypes("bq://p:d.lists", []wt.Sample{
		{Type: arrow.LargeListOf(arrow.PrimitiveTypes.Int32), Value: "[1,2]", Stored: "list<item: int64, nullable>"},
		{Type: arrow.FixedSizeListOf(2, arrow.PrimitiveTypes.Float32), Value: "[0.5,1]", Stored: "list<item: float64, nullable>"},
		{Type: arrow.MapOf(arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int8), Value: `[{"key":"k","value":1}]`, Stored: "list<item: struct<key: utf8 nullable, value: int64 nullable>, nullable>"},
	})
	if got := server.Location("p.d"); got != "US" {
		t.Errorf("the dataset is in %q", got)
	}
}

func TestConfigPlacesDatasetAndJobs(t *testing.T) {
	server := bigquerytest.Start(t)
	c := impatient(t, Config{Location: "asia-south1", BillingProject: "payer"})
	c.Succeeds(c.Write(uri, wt.Simple(wt.Numbered(0, 2)), codec.ModeError))
	c.Holds(uri, wt.Numbered(1, 2), fletch.Where(codec.Condition{Column: "id", Op: ">", Value: "0"}))
	if got := server.Location("p.d"); got != "asia-south1" {
		t.Errorf("the dataset is in %q", got)
	}
}

func TestWriteRefusals(t *testing.T) {
	server, c := start(t)
	write := func(dt arrow.DataType, value string) error {
		return c.Write(uri, wt.Batch([]arrow.Field{wt.Field("a", dt)}, wt.Row{"a": value}), codec.ModeAppend)
	}
	numbers := arrow.ListOf(arrow.PrimitiveTypes.Int64)
	c.Fails(write(arrow.ListOf(numbers), "[[1]]"), codec.ErrUnsupported, "array of arrays")
	c.Fails(write(numbers, "[1,null]"), nil, "null")
	c.Fails(write(arrow.FixedWidthTypes.Duration_s, "1s"), codec.ErrUnsupported, `column "a"`)
	c.Fails(write(arrow.FixedWidthTypes.Timestamp_ns, "2024-01-01T00:00:00.000000001Z"), codec.ErrBadData, "does not fit")
	c.Fails(c.Write(uri, wt.Batch([]arrow.Field{wt.Field("a", numbers), wt.Field("A", numbers)}), codec.ModeError), codec.ErrInvalidArgument, "one column")
	if server.Location("p.d") != "" {
		t.Error("a refused write made the dataset")
	}

	server.Put(name, bigquerytest.Table{Columns: columns{{Name: "a", Type: "NUMERIC", Precision: 4, Scale: 1, Mode: "REQUIRED"}}})
	c.Succeeds(write(arrow.PrimitiveTypes.Float64, "0.1"))
	c.Fails(write(arrow.PrimitiveTypes.Float64, "0.15"), codec.ErrBadData, "does not fit")
	c.Fails(write(arrow.PrimitiveTypes.Float64, array.NullValueStr), nil, "null")
	c.Holds(uri, []wt.Row{{"a": "0.100000000"}})
}

func TestRetriedLoadAddsItsRowsOnce(t *testing.T) {
	server, c := start(t)
	server.Put(name, numbered(2))
	server.Inject("upload", wt.Throttle)
	server.Inject("load", wt.Throttle, wt.Break)
	c.Succeeds(c.Write(uri, wt.Simple(wt.Numbered(2, 4)), codec.ModeAppend))
	c.Holds(uri, wt.Numbered(0, 4))

	server.Inject("load", wt.Refuse)
	c.Fails(c.Write(uri, wt.Simple(wt.Numbered(7, 8)), codec.ModeOverwrite), nil, "a resource that the job needs")
	c.Holds(uri, wt.Numbered(0, 4))
}

func TestLargeLoadIsUploadedInPieces(t *testing.T) {
	server, c := start(t)
	b := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema([]arrow.Field{wt.Field("noise", arrow.BinaryTypes.Binary)}, nil))
	noise, value := rand.NewChaCha8([32]byte{}), make([]byte, 1<<20)
	for range 17 {
		_, _ = noise.Read(value)
		b.Field(0).(*array.BinaryBuilder).Append(value)
	}
	batch := b.NewRecordBatch()
	c.Succeeds(c.Write(uri, batch, codec.ModeError))
	if !slices.EqualFunc(server.Get(name).Rows, wt.Rows(batch), func(a, b wt.Row) bool { return a["noise"] == b["noise"] }) {
		t.Error("the server has other rows")
	}
}

func TestCancelledWriteStopsItsJob(t *testing.T) {
	server, c := start(t)
	server.Stall = true
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		for len(server.Steps("load")) == 0 && ctx.Err() == nil {
			time.Sleep(time.Millisecond)
		}
		cancel()
	}()
	_, err := fletch.Write(ctx, c.Engine, fletch.At(uri), wt.Simple(wt.Numbered(0, 1)))
	if c.Fails(err, context.Canceled, ""); len(server.Steps("cancel")) != 1 {
		t.Errorf("the steps were %q", server.Steps(""))
	}
}
