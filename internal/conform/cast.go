package conform

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/fletchio/fletch/codec"
	"github.com/fletchio/fletch/internal/arrays"
	"github.com/fletchio/fletch/internal/batches"
)

// Cast converts an array to another type of the same sort: number to number, decimal to decimal, a time
// to another unit, and so inside lists, maps and structs, whose fields are matched by name. A value that
// would change is an error. The caller releases the result.
func Cast(mem memory.Allocator, arr arrow.Array, to arrow.DataType) (arrow.Array, error) {
	data, err := cast(mem, arr.Data(), to)
	if err != nil {
		return nil, err
	}
	defer data.Release()
	return array.MakeFromData(data), nil
}

func dataOf(arr arrow.Array) arrow.ArrayData {
	defer arr.Release()
	arr.Data().Retain()
	return arr.Data()
}

func cast(mem memory.Allocator, data arrow.ArrayData, to arrow.DataType) (arrow.ArrayData, error) {
	from := data.DataType()
	if arrow.TypeEqual(from, to) {
		data.Retain()
		return data, nil
	}
	if from.ID() == arrow.NULL {
		return dataOf(array.MakeArrayOfNull(mem, to, data.Len())), nil
	}
	if plain := arrays.PlainField(arrow.Field{Type: from}).Type; !arrow.TypeEqual(plain, from) {
		gatherer := arrays.NewGatherer(mem, data, plain)
		gatherer.Append(0, data.Len())
		data = dataOf(gatherer.Finish())
		defer data.Release()
		return cast(mem, data, to)
	}
	switch {
	case isNumber(from) && isNumber(to):
		return castNumbers(mem, data, to)
	case arrow.IsDecimal(from.ID()) && arrow.IsDecimal(to.ID()):
		return castDecimals(mem, data, to.(arrow.DecimalType))
	case family(from) != "" && family(from) == family(to):
		return castTimes(mem, data, to)
	case from.ID() == to.ID() && slices.Contains([]arrow.Type{arrow.STRUCT, arrow.MAP, arrow.LIST}, to.ID()),
		from.ID() == arrow.FIXED_SIZE_LIST && to.ID() == arrow.FIXED_SIZE_LIST && from.(*arrow.FixedSizeListType).Len() == to.(*arrow.FixedSizeListType).Len():
		return castChildren(mem, data, to.(arrow.NestedType))
	default:
		return nil, codec.Errorf(codec.ErrBadData, "%s cannot become %s", from, to)
	}
}

func castChildren(mem memory.Allocator, data arrow.ArrayData, to arrow.NestedType) (_ arrow.ArrayData, err error) {
	fields, sources := to.Fields(), []int{0}
	if to.ID() == arrow.STRUCT {
		sources = places(fields, data.DataType().(*arrow.StructType).Fields())
	}
	children := make([]arrow.ArrayData, len(fields))
	defer batches.ReleaseAll(children)
	for i, field := range fields {
		if sources[i] < 0 {
			children[i] = dataOf(array.MakeArrayOfNull(mem, field.Type, data.Offset()+data.Len()))
			continue
		}
		child := data.Children()[sources[i]]
		if to.ID() == arrow.MAP { // Writers name a map's key and value as they like.
			child = renamed(child, field.Type.(*arrow.StructType))
			defer child.Release()
		}
		if children[i], err = cast(mem, child, field.Type); err != nil {
			return nil, err
		}
	}
	return array.NewData(to, data.Len(), data.Buffers(), children, data.NullN(), data.Offset()), nil
}

func renamed(entries arrow.ArrayData, like *arrow.StructType) arrow.ArrayData {
	fields := entries.DataType().(*arrow.StructType).Fields()
	fields[0].Name, fields[1].Name = like.Field(0).Name, like.Field(1).Name
	return array.NewData(arrow.StructOf(fields...), entries.Len(), entries.Buffers(), entries.Children(), entries.NullN(), entries.Offset())
}

// Fitter converts the batches of one file to a dataset's schema. It is for one goroutine.
type Fitter struct {
	mem       memory.Allocator
	schema    *arrow.Schema
	sources   []int
	constants map[string]arrow.Array
	fillers   []arrow.Array // for the columns that the file lacks, as long as the longest batch so far
}

// NewFitter matches columns by name. One that the file lacks is filled with the single value in
// constants under its name, or else with nulls. The fitter owns the constants, and the caller releases it.
func NewFitter(mem memory.Allocator, from, to *arrow.Schema, constants map[string]arrow.Array) *Fitter {
	return &Fitter{mem, to, places(to.Fields(), from.Fields()), constants, make([]arrow.Array, to.NumFields())}
}

// Fit returns a batch of the dataset's schema, which the caller releases.
func (f *Fitter) Fit(batch arrow.RecordBatch) (_ arrow.RecordBatch, err error) {
	columns := make([]arrow.Array, len(f.sources))
	defer batches.ReleaseAll(columns)
	for i, source := range f.sources {
		switch field := f.schema.Field(i); {
		case source >= 0:
			if columns[i], err = Cast(f.mem, batch.Column(source), field.Type); err != nil {
				return nil, fmt.Errorf("column %q: %w", field.Name, err)
			}
		case holdsNull(field.Type):
			columns[i] = f.fill(i, int(batch.NumRows()))
		default:
			return nil, codec.Errorf(codec.ErrBadData, "the column %q is missing, and its type, %s, cannot be null", field.Name, field.Type)
		}
	}
	return array.NewRecordBatch(f.schema, columns, batch.NumRows()), nil
}

// holdsNull is false for some unions, which keep their nulls in their members.
func holdsNull(dt arrow.DataType) bool {
	union, ok := dt.(arrow.UnionType)
	return !ok || !slices.ContainsFunc(union.Fields(), func(f arrow.Field) bool { return !f.Nullable })
}

func (f *Fitter) fill(column, rows int) arrow.Array {
	if f.fillers[column] == nil || f.fillers[column].Len() < rows {
		batches.ReleaseAll(f.fillers[column : column+1])
		f.fillers[column] = nil
		field := f.schema.Field(column)
		if value := f.constants[field.Name]; value == nil {
			f.fillers[column] = array.MakeArrayOfNull(f.mem, field.Type, rows)
		} else {
			gatherer := arrays.NewGatherer(f.mem, value.Data(), field.Type)
			for range rows {
				gatherer.Append(0, 1)
			}
			f.fillers[column] = gatherer.Finish()
		}
	}
	return array.NewSlice(f.fillers[column], 0, int64(rows))
}

// Release frees what the fitter holds.
func (f *Fitter) Release() {
	batches.ReleaseAll(f.fillers)
	for _, value := range f.constants {
		value.Release()
	}
}
