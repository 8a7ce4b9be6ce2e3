//go:build !wasm

package sdk

import (
	"bytes"
	"fmt"
)

// Table is a whole table in memory, for [Host].
//
// A value is nil for a null, or else a bool, int64, uint64, float64, string or []byte, according
// to the first method that its [Type] names. A list or a struct is an []any of its parts, a map an
// []any of []any{key, value}, and a union []any{int64(child), value}. A dictionary's value stands
// for its index.
type Table struct {
	Schema Schema
	Rows   [][]any
}

// dictionaries has the values so far under each id.
type dictionaries map[int64][]any

func readTable(message []byte) (*Table, error) {
	s, err := openStream(bytes.NewReader(message))
	if err != nil {
		return nil, err
	}
	known := dictionaries{}
	s.onDictionary = func(id int64, _ bool, load func(*Array) error) error {
		values := dictionaryValues(s.batch.columns, id)
		err := load(values)
		for i := 0; err == nil && i < values.length; i++ {
			known[id] = append(known[id], known.value(values, i))
		}
		return err
	}
	table := &Table{Schema: s.schema}
	for {
		batch, err := s.next()
		if err != nil {
			return nil, err
		}
		if batch == nil {
			return table, nil
		}
		for i := range batch.rows {
			table.Rows = append(table.Rows, known.row(batch.columns, i))
		}
	}
}

func dictionaryValues(arrays []*Array, id int64) *Array {
	for _, a := range arrays {
		if a.field.Type == Dictionary && a.dictionaryID == id {
			return a.children[0]
		}
		if found := dictionaryValues(a.children, id); found != nil {
			return found
		}
	}
	return nil
}

func (d dictionaries) row(arrays []*Array, i int) []any {
	row := make([]any, len(arrays))
	for column, a := range arrays {
		row[column] = d.value(a, i)
	}
	return row
}

func (d dictionaries) value(a *Array, i int) any {
	if a.IsNull(i) {
		return nil
	}
	switch a.field.Type {
	case String:
		return a.String(i)
	case Dictionary:
		return d[a.dictionaryID][a.Int(i)]
	case Struct:
		return d.row(a.children, i)
	case Union:
		child, index := a.Variant(i)
		return []any{int64(child), d.value(a.children[child], index)}
	case List, FixedSizeList, Map:
		items := []any{}
		for item, end := a.Items(i); item < end; item++ {
			if a.field.Type == Map {
				items = append(items, d.row(a.children, item))
			} else {
				items = append(items, d.value(a.children[0], item))
			}
		}
		return items
	}
	switch a.access {
	case asBool:
		return a.Bool(i)
	case asInt:
		return a.Int(i)
	case asUint:
		return a.Uint(i)
	case asFloat:
		return a.Float(i)
	}
	return append([]byte{}, a.Bytes(i)...)
}

// emit is a [Decoder] that gives the table as an encoder would get it.
func (t *Table) emit(_ *Call, _ *Input, w *TableWriter) error {
	if err := w.Begin(Schema{plainFields(t.Schema.Fields), t.Schema.Metadata}); err != nil {
		return err
	}
	for i, row := range t.Rows {
		appendRow(w.columns, row)
		if err := w.EndRow(); err != nil {
			return fmt.Errorf("Table.Rows[%d]: %w", i, err)
		}
	}
	return nil
}

func plainFields(fields []Field) []Field {
	var plain []Field
	for _, f := range fields {
		if f.Type == Dictionary && len(f.Children) == 1 {
			values := f.Children[0]
			values.Name, values.Nullable, values.Metadata = f.Name, f.Nullable, f.Metadata
			f = values
		}
		f.Children = plainFields(f.Children)
		plain = append(plain, f)
	}
	return plain
}

func appendRow(builders []*Builder, row []any) {
	if len(row) != len(builders) {
		panic(fmt.Sprintf("%v has %d values, for %d fields", row, len(row), len(builders)))
	}
	for i, value := range row {
		appendValue(builders[i], value)
	}
}

func appendValue(b *Builder, value any) {
	switch v := value.(type) {
	case nil:
		b.AppendNull()
	case bool:
		b.AppendBool(v)
	case int64:
		b.AppendInt(v)
	case uint64:
		b.AppendUint(v)
	case float64:
		b.AppendFloat(v)
	case string:
		b.AppendString(v)
	case []byte:
		b.AppendBytes(v)
	case []any:
		appendNested(b, v)
	default:
		panic(fmt.Sprintf("a Table cannot hold the %T given for %q", value, b.field.Name))
	}
}

func appendNested(b *Builder, parts []any) {
	switch b.field.Type {
	case Union:
		appendValue(b.Variant(int(parts[0].(int64))), parts[1])
		return
	case Struct:
		appendRow(b.children, parts)
	case Map:
		for _, entry := range parts {
			appendRow(b.children, entry.([]any))
		}
	case List, FixedSizeList:
		for _, item := range parts {
			appendValue(b.children[0], item)
		}
	}
	b.EndNested()
}
