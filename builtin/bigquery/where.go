package bigquery

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	bq "cloud.google.com/go/bigquery"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/fletchio/fletch/codec"
	"github.com/fletchio/fletch/internal/batches"
	"github.com/fletchio/fletch/internal/cell"
	"github.com/fletchio/fletch/internal/partition"
	"github.com/fletchio/fletch/internal/warehouse"
)

// predicate is some conditions as SQL about the table called t. No value is in its text.
type predicate struct {
	text   string
	values []bq.QueryParameter
	// conditions spell their columns as the table does.
	conditions []codec.Condition
}

var parameterTypes = map[bq.FieldType]string{
	bq.StringFieldType: "STRING", bq.IntegerFieldType: "INT64", bq.FloatFieldType: "FLOAT64", bq.BooleanFieldType: "BOOL",
	bq.NumericFieldType: "NUMERIC", bq.BigNumericFieldType: "BIGNUMERIC",
	bq.DateFieldType: "DATE", bq.DateTimeFieldType: "DATETIME", bq.TimestampFieldType: "TIMESTAMP",
}

func newPredicate(schema bq.Schema, conditions []codec.Condition) (*predicate, error) {
	p := &predicate{conditions: slices.Clone(conditions)}
	fields, terms := fieldsOf(schema), make([]string, len(conditions))
	for i, c := range conditions {
		places, err := warehouse.Places([]arrow.Field{{Name: c.Column}}, fields)
		if err != nil {
			return nil, fmt.Errorf("a condition: %w", err)
		}
		column := schema[places[0]]
		p.conditions[i].Column = column.Name
		if terms[i], err = p.term(column, c); err != nil {
			return nil, codec.Errorf(codec.ErrInvalidArgument, "the condition on %q: %s", c.Column, err.Error())
		}
	}
	p.text = strings.Join(terms, " AND ")
	return p, nil
}

func (p *predicate) term(column *bq.FieldSchema, c codec.Condition) (string, error) {
	if column.Repeated || parameterTypes[column.Type] == "" {
		return "", fmt.Errorf("the column is not one string, number, boolean, date or timestamp")
	}
	name, texts := "t."+quote(column.Name), []string{c.Value}
	if c.Op == "in" {
		texts = c.Values
	} else if !slices.Contains([]string{"=", "!=", "<", "<=", ">", ">="}, c.Op) {
		return "", fmt.Errorf("%q is not one of = != < <= > >= in", c.Op)
	}
	var choices, bound []string
	for _, text := range texts {
		switch {
		case text != partition.NullText:
			value, err := parameter(column.Type, text)
			if err != nil {
				return "", err
			}
			key := fmt.Sprintf("p%d", len(p.values))
			p.values, bound = append(p.values, bq.QueryParameter{Name: key, Value: value}), append(bound, "@"+key)
		case c.Op == "=" || c.Op == "in":
			choices = append(choices, name+" IS NULL")
		case c.Op == "!=":
			choices = append(choices, name+" IS NOT NULL")
		}
	}
	if len(bound) > 0 && c.Op == "in" {
		choices = append(choices, name+" IN ("+strings.Join(bound, ", ")+")")
	} else if len(bound) > 0 {
		choices = append(choices, name+" "+c.Op+" "+bound[0])
	}
	if len(choices) == 0 {
		return "(FALSE)", nil
	}
	return "(" + strings.Join(choices, " OR ") + ")", nil
}

// parameter reads text as the column's type, so 2025 is a string to a string column.
func parameter(kind bq.FieldType, text string) (*bq.QueryParameterValue, error) {
	dt := arrowTypes[kind]
	if kind == bq.DateFieldType { // The bounds of a time window have hours, whatever the column has.
		dt = arrow.FixedWidthTypes.Timestamp_us
	}
	arr, err := partition.Scalar(memory.DefaultAllocator, dt, partition.Value{Text: text})
	if err != nil {
		return nil, fmt.Errorf("%.200q is not a value of type %s", text, parameterTypes[kind])
	}
	defer arr.Release()
	if stamps, ok := arr.(*array.Timestamp); ok {
		t := stamps.Value(0).ToTime(arrow.Microsecond)
		if kind == bq.DateFieldType && !t.Equal(t.Truncate(24*time.Hour)) {
			kind = bq.DateTimeFieldType
		}
		const clock = "2006-01-02 15:04:05.999999"
		text = t.Format(map[bq.FieldType]string{bq.DateFieldType: time.DateOnly, bq.DateTimeFieldType: clock, bq.TimestampFieldType: clock + "-07:00"}[kind])
	} else {
		text = string(cell.Text(arr)(nil, 0))
	}
	// A NullString is sent even when it is empty, and so does not turn into NULL.
	return &bq.QueryParameterValue{Type: bq.StandardSQLDataType{TypeKind: parameterTypes[kind]}, Value: bq.NullString{StringVal: text, Valid: true}}, nil
}

// guard takes over in, and fails on a row that does not meet the conditions: the next overwrite
// would not replace that row, but repeat it.
func (p *predicate) guard(ctx context.Context, in array.RecordReader) (array.RecordReader, error) {
	var keys []arrow.Field
	var places []int
	for _, c := range p.conditions {
		found := in.Schema().FieldIndices(c.Column)
		if len(found) == 0 {
			in.Release()
			return nil, codec.Errorf(codec.ErrInvalidArgument, "the rows lack the column %q, which the overwrite's condition is on", c.Column)
		} else if !slices.Contains(places, found[0]) {
			keys, places = append(keys, in.Schema().Field(found[0])), append(places, found[0])
		}
	}
	meets, err := partition.NewFilter(keys, p.conditions)
	if err != nil {
		in.Release()
		return nil, err
	}
	values, seen := make([]partition.Value, len(keys)), int64(0)
	return batches.Map(ctx, in, in.Schema(), func(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
		texts := make([]cell.Appender, len(keys))
		for i, place := range places {
			texts[i] = cell.Text(batch.Column(place))
		}
		var text []byte
		for row := range int(batch.NumRows()) {
			changed := seen == 0
			for i, place := range places {
				text = texts[i](text[:0], row)
				if null := batch.Column(place).IsNull(row); null != values[i].Null || string(text) != values[i].Text {
					values[i], changed = partition.Value{Text: string(text), Null: null}, true
				}
			}
			if seen++; !changed {
				continue
			}
			if met, err := meets(values); err != nil {
				return nil, err
			} else if !met {
				return nil, codec.Errorf(codec.ErrBadData, "row %d, with %s, is outside the rows that the overwrite replaces", seen, describeRow(keys, values))
			}
		}
		batch.Retain()
		return batch, nil
	}), nil
}

func describeRow(keys []arrow.Field, values []partition.Value) string {
	parts := make([]string, len(keys))
	for i, key := range keys {
		if parts[i] = fmt.Sprintf("%s=%.200q", key.Name, values[i].Text); values[i].Null {
			parts[i] = key.Name + " null"
		}
	}
	return strings.Join(parts, " and ")
}
