package bigquery

import (
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/fletchio/fletch"
	"github.com/fletchio/fletch/codec"
	"github.com/fletchio/fletch/internal/partition"
	wt "github.com/fletchio/fletch/internal/warehousetest"
)

func is(column, op, value string) codec.Condition {
	return codec.Condition{Column: column, Op: op, Value: value}
}

func in(column string, values ...string) codec.Condition {
	return codec.Condition{Column: column, Op: "in", Values: values}
}

// checkConditions reads the rows that meet each set of conditions, and then replaces them.
func checkConditions(c wt.Client, uri, key string) {
	const sly = `x' OR TRUE OR '" \ @p0`
	fields := []arrow.Field{
		wt.Field("id", arrow.PrimitiveTypes.Int64), wt.Field(key, arrow.BinaryTypes.String), wt.Field("day", arrow.FixedWidthTypes.Date32),
		wt.Field("at", arrow.FixedWidthTypes.Timestamp_us), wt.Field("local", &arrow.TimestampType{Unit: arrow.Microsecond}), wt.Field("version", arrow.BinaryTypes.String),
	}
	rows := []wt.Row{
		{"id": "0", key: "2025", "day": "2024-01-01", "at": "2024-01-01T23:59:59.999999Z", "local": "2024-01-01T00:00:00Z"},
		{"id": "1", key: "02025", "day": "2024-01-02", "at": "2024-01-02T00:00:00Z", "local": "2024-01-01T01:00:00Z"},
		{"id": "2", key: sly, "day": "2024-01-03", "at": "2024-01-03T00:00:00Z"},
		{"id": "3", key: ""},
		{"id": "10"},
	}
	replace := func(rows []wt.Row, conditions ...codec.Condition) error {
		return c.Write(uri, wt.Batch(fields, rows...), codec.ModeOverwrite, fletch.ReplaceWhere(conditions...))
	}
	c.Succeeds(replace(rows, is("id", ">=", "0")))
	for version, test := range []struct {
		conditions []codec.Condition
		want       []int
	}{
		{[]codec.Condition{is(key, "=", "2025")}, []int{0}},
		{[]codec.Condition{is(key, "=", sly)}, []int{2}},
		{[]codec.Condition{is(key, "=", "")}, []int{3}},
		{[]codec.Condition{in(key, "02025", partition.NullText)}, []int{1, 4}},
		{[]codec.Condition{in(key)}, nil},
		{[]codec.Condition{is("ID", ">", "2")}, []int{3, 4}},
		{[]codec.Condition{is("day", ">=", "2024-01-02T00:00:00Z"), is("day", "<", "2024-01-03 00:00:00")}, []int{1}},
		{[]codec.Condition{is("day", "<", "2024-01-02T06:00:00")}, []int{0, 1}},
		{[]codec.Condition{is("at", ">=", "2024-01-01"), is("at", "<", "2024-01-02T01:00:00+01:00")}, []int{0}},
		{[]codec.Condition{is("local", ">=", "2024-01-01T01:00:00Z"), in("id", "0", "1")}, []int{1}},
	} {
		var met []wt.Row
		for _, i := range test.want {
			met = append(met, rows[i])
		}
		c.Holds(uri, met, fletch.Where(test.conditions...))
		for _, row := range met {
			row["version"] = string(rune('a' + version))
		}
		c.Succeeds(replace(met, test.conditions...))
		c.Holds(uri, rows)
	}

	c.Fails(replace(rows[:2], is(key, "=", "2025")), codec.ErrBadData, `row 2, with `+key+`="02025", is outside`)
	c.Fails(replace(nil, is("dya", "=", "2024-01-01")), codec.ErrInvalidArgument, `no column "dya"`)
	c.Fails(replace(nil, is("id", "=", "1 OR TRUE")), codec.ErrInvalidArgument, "not a value of type INT64")
	c.Fails(replace(nil, is("id", "= 1 OR 1 =", "1")), codec.ErrInvalidArgument, "is not one of")
	c.Fails(c.Write(uri, wt.Batch(fields[:1]), codec.ModeOverwrite, fletch.ReplaceWhere(is("day", "=", "2024-01-01"))), codec.ErrInvalidArgument, "lack the column")
	c.Holds(uri, rows)
	c.Succeeds(replace(nil, is("id", "<", "3")))
	c.Holds(uri, rows[3:])
}

func TestConditions(t *testing.T) {
	server, c := start(t)
	checkConditions(c, "bq://example.com:p:d.my table-é", "a `b` 'c' \"d\" \\")
	if tables := server.Tables(); len(tables) != 1 {
		t.Errorf("the tables are %q", tables)
	}
}

func TestFailedReplaceKeepsTheRows(t *testing.T) {
	server, c := start(t)
	server.Put(name, numbered(4))
	fresh := []wt.Row{{"id": "3", "name": "fresh"}}
	replace := func(value any) error {
		return c.Write(uri, value, codec.ModeOverwrite, fletch.ReplaceWhere(is("id", ">=", "2")))
	}
	for _, step := range []string{"describe", "load", "MERGE"} {
		server.Inject(step, wt.Refuse)
		c.Fails(replace(wt.Simple(fresh)), nil, "")
		if c.Holds(uri, wt.Numbered(0, 4)); !slices.Equal(server.Tables(), []string{name}) {
			t.Errorf("a failure of %s left %q", step, server.Tables())
		}
	}
	server.Inject("MERGE", wt.Throttle)
	c.Succeeds(replace(wt.Simple(fresh)))
	c.Holds(uri, append(wt.Numbered(0, 2), fresh...))
}

func TestReplaceInATableMadeMeanwhile(t *testing.T) {
	server, c := start(t)
	fresh := []wt.Row{{"id": "1", "name": "fresh"}}
	rows := wt.Then(func() error { server.Put(name, numbered(2)); return nil }, wt.Simple(fresh))
	c.Succeeds(c.Write(uri, rows, codec.ModeOverwrite, fletch.ReplaceWhere(is("id", "=", "1"))))
	c.Holds(uri, append(wt.Numbered(0, 1), fresh...))
}
