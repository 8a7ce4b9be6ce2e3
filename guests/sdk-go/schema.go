package sdk

import (
	"errors"
	"fmt"
	"strconv"
)

// Schema is a table's columns and metadata.
type Schema struct {
	Fields   []Field
	Metadata map[string]string
}

// Field is a column, or a part of a nested one. Each [Type] says which of the members after
// Metadata it uses.
type Field struct {
	Name     string
	Type     Type
	Nullable bool
	// Metadata has the key ARROW:extension:name if Type is the storage of an extension type.
	Metadata map[string]string

	Size             int
	Precision, Scale int
	Unit             TimeUnit
	Zone             string
	Children         []Field
}

// Type is an Arrow type.
type Type int

// The types, each with the suffix of the [Builder] method that appends it and the [Array] method
// that reads it. Any type of fixed width can also be appended and read as little-endian Bytes.
const (
	Null                 Type = iota + 1 // Only nulls.
	Bool                                 // Bool.
	Int8                                 // Int.
	Int16                                // Int.
	Int32                                // Int.
	Int64                                // Int.
	Uint8                                // Uint.
	Uint16                               // Uint.
	Uint32                               // Uint.
	Uint64                               // Uint.
	Float16                              // Uint: the IEEE bits.
	Float32                              // Float.
	Float64                              // Float.
	String                               // String or Bytes: UTF-8.
	Binary                               // Bytes or String.
	FixedSizeBinary                      // Bytes: exactly Size of them.
	Decimal32                            // Int: unscaled, with a Precision of up to 9 digits, Scale of them after the point.
	Decimal64                            // Int: likewise, up to 18.
	Decimal128                           // Bytes: likewise, up to 38. AppendInt works too.
	Decimal256                           // Bytes: likewise, up to 76. AppendInt works too.
	Date32                               // Int: days since 1970.
	Date64                               // Int: whole days since 1970, in milliseconds.
	Time                                 // Int: Unit since midnight.
	Timestamp                            // Int: Unit since 1970. With a Zone it is an instant in UTC; without, a wall clock.
	Duration                             // Int: elapsed Unit.
	MonthInterval                        // Int: months.
	DayTimeInterval                      // Bytes: days and milliseconds, each an int32.
	MonthDayNanoInterval                 // Bytes: months and days as int32, then nanoseconds as int64.
	List                                 // Any number of items, which are the one child.
	FixedSizeList                        // Exactly Size items, which are the one child.
	Struct                               // One value of each child.
	Map                                  // Entries. The two children are the key, which is not nullable, and the value.
	Union                                // A value of one of 1 to 128 children.

	// Dictionary is an Int that indexes the values appended so far to the one child, in this
	// batch or an earlier one. The child is not nested. An encoder is sent the values instead.
	Dictionary
)

// access is the family of methods that a type's values go through.
type access uint8

const (
	asNothing access = iota
	asBool
	asInt
	asUint
	asFloat
	asVariableBytes
	asFixedBytes
	asNested
)

var types = [...]struct {
	name   string
	access access
	width  int
	digits int // of a decimal, at most
}{
	Null: {name: "null"}, Bool: {"bool", asBool, 0, 0},
	Int8: {"int8", asInt, 1, 0}, Int16: {"int16", asInt, 2, 0}, Int32: {"int32", asInt, 4, 0}, Int64: {"int64", asInt, 8, 0},
	Uint8: {"uint8", asUint, 1, 0}, Uint16: {"uint16", asUint, 2, 0}, Uint32: {"uint32", asUint, 4, 0}, Uint64: {"uint64", asUint, 8, 0},
	Float16: {"float16", asUint, 2, 0}, Float32: {"float32", asFloat, 4, 0}, Float64: {"float64", asFloat, 8, 0},
	String: {"utf8", asVariableBytes, 0, 0}, Binary: {"binary", asVariableBytes, 0, 0},
	FixedSizeBinary: {"fixed_size_binary", asFixedBytes, 0, 0},
	Decimal32:       {"decimal32", asInt, 4, 9}, Decimal64: {"decimal64", asInt, 8, 18},
	Decimal128: {"decimal128", asFixedBytes, 16, 38}, Decimal256: {"decimal256", asFixedBytes, 32, 76},
	Date32: {"date32", asInt, 4, 0}, Date64: {"date64", asInt, 8, 0},
	Time: {"time", asInt, 8, 0}, Timestamp: {"timestamp", asInt, 8, 0}, Duration: {"duration", asInt, 8, 0},
	MonthInterval: {"month_interval", asInt, 4, 0}, DayTimeInterval: {"day_time_interval", asFixedBytes, 8, 0},
	MonthDayNanoInterval: {"month_day_nano_interval", asFixedBytes, 16, 0},
	List:                 {"list", asNested, 0, 0}, FixedSizeList: {"fixed_size_list", asNested, 0, 0},
	Struct: {"struct", asNested, 0, 0}, Map: {"map", asNested, 0, 0}, Union: {"union", asNested, 0, 0},
	Dictionary: {"dictionary", asInt, 4, 0},
}

// String returns Arrow's name for the type.
func (t Type) String() string {
	if t < Null || t > Dictionary {
		return "type " + strconv.Itoa(int(t))
	}
	return types[t].name
}

// TimeUnit is what a [Time], [Timestamp] or [Duration] counts.
type TimeUnit int

// The units. There is no default, since a wrong one would go unnoticed.
const (
	Second TimeUnit = iota + 1
	Millisecond
	Microsecond
	Nanosecond
)

// width returns the bytes in a value of fixed width.
func (f *Field) width() int {
	switch {
	case f.Type == FixedSizeBinary:
		return f.Size
	case f.Type == Time && f.Unit <= Millisecond:
		return 4
	}
	return types[f.Type].width
}

const maxDepth = 64

func checkFields(fields []Field, depth int) error {
	for i := range fields {
		err := fields[i].check(depth)
		if err == nil {
			err = checkFields(fields[i].Children, depth+1)
		}
		if err != nil {
			return fmt.Errorf("field %q: %w", fields[i].Name, err)
		}
	}
	return nil
}

func (f *Field) check(depth int) error {
	if f.Type < Null || f.Type > Dictionary {
		return errors.New("it has no Type")
	}
	fewest, most := 0, 0
	switch f.Type {
	case List, FixedSizeList, Dictionary:
		fewest, most = 1, 1
	case Map:
		fewest, most = 2, 2
	case Union:
		fewest, most = 1, 128
	case Struct:
		most = len(f.Children)
	}
	switch digits := types[f.Type].digits; {
	case depth > maxDepth:
		return fmt.Errorf("it is nested more than %d deep", maxDepth)
	case len(f.Children) < fewest || len(f.Children) > most:
		return fmt.Errorf("a %s cannot have %d children", f.Type, len(f.Children))
	case f.Size < 0 || f.Size != int(int32(f.Size)) || f.Scale != int(int32(f.Scale)):
		return errors.New("its Size or Scale is out of range")
	case digits > 0 && (f.Precision < 1 || f.Precision > digits):
		return fmt.Errorf("a %s needs a Precision of 1 to %d", f.Type, digits)
	case (f.Type == Time || f.Type == Timestamp || f.Type == Duration) && (f.Unit < Second || f.Unit > Nanosecond):
		return fmt.Errorf("a %s needs a Unit", f.Type)
	case f.Type == Map && f.Children[0].Nullable:
		return errors.New("a map's keys must not be nullable")
	case f.Type == Dictionary && len(f.Children[0].Children) > 0:
		return errors.New("a dictionary's values must not be nested")
	}
	return nil
}
