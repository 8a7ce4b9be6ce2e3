package sdk

import (
	"math/rand/v2"
	"strconv"
	"strings"
)

// randomTable has any types but dictionaries, whose values a [Table] does not keep apart.
func randomTable(seed uint64) *Table {
	r := rand.New(rand.NewPCG(seed, 1))
	table := &Table{Schema: Schema{Fields: randomFields(r, r.IntN(5), 0)}}
	if r.IntN(2) == 0 {
		table.Schema.Metadata = map[string]string{"b": "2", "a": "", "é": "3"}
	}
	for range r.IntN(40) {
		table.Rows = append(table.Rows, randomRow(r, table.Schema.Fields))
	}
	return table
}

func randomFields(r *rand.Rand, count, depth int) (fields []Field) {
	for i := range count {
		f := Field{Name: "f" + strconv.Itoa(i), Type: Null + Type(r.IntN(int(List-Null))), Nullable: r.IntN(3) > 0}
		if depth < 3 && r.IntN(3) == 0 {
			f.Type = List + Type(r.IntN(int(Dictionary-List)))
		}
		switch f.Type {
		case Null:
			f.Nullable = true
		case FixedSizeBinary:
			f.Size = 1 + r.IntN(11)
		case Decimal32, Decimal64, Decimal128, Decimal256:
			f.Precision, f.Scale = types[f.Type].digits-r.IntN(3), r.IntN(5)
		case Time, Duration:
			f.Unit = Second + TimeUnit(r.IntN(4))
		case Timestamp:
			f.Unit, f.Zone = Second+TimeUnit(r.IntN(4)), []string{"", "UTC"}[r.IntN(2)]
		case List:
			f.Children = randomFields(r, 1, depth+1)
		case FixedSizeList:
			f.Size, f.Children = 1+r.IntN(3), randomFields(r, 1, depth+1)
		case Struct, Union:
			f.Children = randomFields(r, 1+r.IntN(3), depth+1)
		case Map:
			f.Children = append([]Field{{Name: "key", Type: String}}, randomFields(r, 1, depth+1)...)
			f.Children[1].Name = "value"
		}
		fields = append(fields, f)
	}
	return fields
}

func randomRow(r *rand.Rand, fields []Field) []any {
	row := []any{}
	for _, f := range fields {
		row = append(row, randomValue(r, f))
	}
	return row
}

func randomValue(r *rand.Rand, f Field) any {
	if f.Type == Null || f.Nullable && f.Type != Union && r.IntN(4) == 0 {
		return nil
	}
	switch f.Type {
	case Bool:
		return r.IntN(2) == 0
	case Float32, Float64:
		return float64(r.Float32())
	case String:
		return strings.Repeat("é"+strconv.Itoa(r.IntN(99)), r.IntN(4))
	case Date64:
		return r.Int64N(1e5) * 86400e3
	case Struct:
		return randomRow(r, f.Children)
	case Union:
		child := r.IntN(len(f.Children))
		if value := randomValue(r, f.Children[child]); value != nil {
			return []any{int64(child), value}
		}
		return nil
	case List, FixedSizeList, Map:
		items, count := []any{}, f.Size
		if f.Type != FixedSizeList {
			count = r.IntN(4)
		}
		for range count {
			if row := randomRow(r, f.Children); f.Type == Map {
				items = append(items, row)
			} else {
				items = append(items, row[0])
			}
		}
		return items
	}
	switch types[f.Type].access {
	case asInt:
		low, top := intRange(&f)
		return []int64{low, top, 0, r.Int64N(top)}[r.IntN(4)]
	case asUint:
		return r.Uint64() >> (64 - 8*f.width())
	}
	value := make([]byte, f.width())
	if f.Type == Binary {
		value = make([]byte, r.IntN(9))
	}
	for i := range min(len(value), 11) { // few enough for a decimal's precision
		value[i] = byte(r.Uint32())
	}
	return value
}
