package sdk

import (
	"slices"

	fb "github.com/fletchio/fletch/guests/sdk-go/internal/flatbuffer"
)

// The members of the Type union in Arrow's Schema.fbs.
const (
	tagNull uint8 = iota + 1
	tagInt
	tagFloat
	tagBinary
	tagUTF8
	tagBool
	tagDecimal
	tagDate
	tagTime
	tagTimestamp
	tagInterval
	tagList
	tagStruct
	tagUnion
	tagFixedSizeBinary
	tagFixedSizeList
	tagMap
	tagDuration
)

// plainTags has the types that take no parameters.
var plainTags = [...]Type{tagNull: Null, tagBinary: Binary, tagUTF8: String, tagBool: Bool, tagList: List, tagStruct: Struct, tagMap: Map}

const denseUnion = 1

func encodeSchema(schema Schema) fb.Slots {
	return fb.Slots{nil, encodeFields(schema.Fields, new(int64)), encodeMetadata(schema.Metadata)}
}

// encodeFields numbers the dictionaries depth first, as writeDictionaries does.
func encodeFields(fields []Field, nextID *int64) []fb.Slots {
	tables := make([]fb.Slots, len(fields))
	for i, f := range fields {
		var dictionary any
		storage := f
		if f.Type == Dictionary {
			dictionary, storage = fb.Slots{*nextID, fb.Slots{int32(32), true}}, f.Children[0]
			*nextID++
		}
		children := storage.Children
		if f.Type == Map {
			children = []Field{{Name: "entries", Type: Struct, Children: children}}
		}
		tag, details := encodeType(&storage)
		tables[i] = fb.Slots{f.Name, f.Nullable || f.Type == Null, tag, details, dictionary, encodeFields(children, nextID), encodeMetadata(f.Metadata)}
	}
	return tables
}

func encodeType(f *Field) (uint8, fb.Slots) {
	bits, unit := int32(8*f.width()), int16(f.Unit-Second)
	switch f.Type {
	case Int8, Int16, Int32, Int64, Uint8, Uint16, Uint32, Uint64:
		return tagInt, fb.Slots{bits, f.Type <= Int64}
	case Float16, Float32, Float64:
		return tagFloat, fb.Slots{int16(f.Type - Float16)}
	case FixedSizeBinary:
		return tagFixedSizeBinary, fb.Slots{int32(f.Size)}
	case FixedSizeList:
		return tagFixedSizeList, fb.Slots{int32(f.Size)}
	case Decimal32, Decimal64, Decimal128, Decimal256:
		return tagDecimal, fb.Slots{int32(f.Precision), int32(f.Scale), bits}
	case Date32, Date64:
		return tagDate, fb.Slots{int16(f.Type - Date32)}
	case Time:
		return tagTime, fb.Slots{unit, bits}
	case Timestamp:
		if f.Zone == "" {
			return tagTimestamp, fb.Slots{unit}
		}
		return tagTimestamp, fb.Slots{unit, f.Zone}
	case Duration:
		return tagDuration, fb.Slots{unit}
	case MonthInterval, DayTimeInterval, MonthDayNanoInterval:
		return tagInterval, fb.Slots{int16(f.Type - MonthInterval)}
	case Union:
		return tagUnion, fb.Slots{int16(denseUnion)}
	}
	return uint8(slices.Index(plainTags[:], f.Type)), fb.Slots{}
}

// encodeMetadata sorts the keys, so that the same table always gives the same bytes.
func encodeMetadata(metadata map[string]string) any {
	if len(metadata) == 0 {
		return nil
	}
	var keys []string
	for key := range metadata { // There are few, and slices.Sort would add 40 kB to every module.
		at, _ := slices.BinarySearch(keys, key)
		keys = append(keys, "")
		copy(keys[at+1:], keys[at:])
		keys[at] = key
	}
	var pairs []fb.Slots
	for _, key := range keys {
		pairs = append(pairs, fb.Slots{key, metadata[key]})
	}
	return pairs
}

func decodeMetadata(pairs []fb.Table) map[string]string {
	if len(pairs) == 0 {
		return nil
	}
	metadata := map[string]string{}
	for _, pair := range pairs {
		metadata[pair.Text(0)] = pair.Text(1)
	}
	return metadata
}

// decodeFields returns the fields, and for each an empty array that knows its layout.
func decodeFields(tables []fb.Table, depth int) ([]Field, []*Array, error) {
	var fields []Field
	var arrays []*Array
	for _, table := range tables {
		array, err := decodeField(table, depth)
		if err != nil {
			return nil, nil, err
		}
		fields, arrays = append(fields, array.field), append(arrays, array)
	}
	return fields, arrays, nil
}

func decodeField(table fb.Table, depth int) (a *Array, err error) {
	tag, details := uint8(table.Int(2, 1, 0)), table.Table(3)
	f := decodeType(tag, details)
	f.Name, f.Nullable, f.Metadata = table.Text(0), table.Int(1, 1, 0) != 0, decodeMetadata(table.Tables(6))
	if f.Type == 0 || depth > maxDepth {
		return nil, Errorf(ErrUnsupported, "field %q has an Arrow type (%d) that the SDK cannot read, or is nested too deep", f.Name, tag)
	}
	children := table.Tables(5)
	if f.Type == Map && len(children) == 1 {
		children = children[0].Tables(5)
	}
	a = &Array{}
	if f.Children, a.children, err = decodeFields(children, depth+1); err != nil {
		return nil, err
	}
	if f.Type == Union {
		a.dense = details.Int(0, 2, 0) == denseUnion
		codes := details.Vector(1, 4)
		for i := range children {
			a.codes = append(a.codes, byte(i))
			if 4*i < len(codes) {
				a.codes[i] = codes[4*i]
			}
		}
	}
	if encoding := table.Table(4); encoding.Present() {
		if index := encoding.Table(1); index.Present() && decodeType(tagInt, index).Type != Int32 {
			return nil, Errorf(ErrUnsupported, "field %q is a dictionary whose indexes are not int32", f.Name)
		}
		values := f
		values.Name, values.Nullable, values.Metadata = "", true, nil
		f = Field{Name: f.Name, Type: Dictionary, Nullable: f.Nullable, Metadata: f.Metadata, Children: []Field{values}}
		a.field = values
		a = &Array{children: []*Array{a}, dictionaryID: encoding.Int(0, 8, 0)}
	}
	a.field = f
	return a, nil
}

// decodeType leaves the Type zero if it does not know it.
func decodeType(tag uint8, t fb.Table) Field {
	nth := func(n int64, first, last Type) Field {
		if n < 0 || n > int64(last-first) {
			return Field{}
		}
		return Field{Type: first + Type(n)}
	}
	unit := func(absent TimeUnit) TimeUnit { return Second + TimeUnit(t.Int(0, 2, int64(absent-Second))) }
	switch tag {
	case tagInt:
		size := int64(slices.Index([]int64{8, 16, 32, 64}, t.Int(0, 4, 0)))
		if t.Int(1, 1, 0) != 0 {
			return nth(size, Int8, Int64)
		}
		return nth(size, Uint8, Uint64)
	case tagFloat:
		return nth(t.Int(0, 2, 0), Float16, Float64)
	case tagDecimal:
		f := nth(int64(slices.Index([]int64{32, 64, 128, 256}, t.Int(2, 4, 128))), Decimal32, Decimal256)
		f.Precision, f.Scale = int(t.Int(0, 4, 0)), int(t.Int(1, 4, 0))
		return f
	case tagDate:
		return nth(t.Int(0, 2, 1), Date32, Date64)
	case tagTime:
		return Field{Type: Time, Unit: unit(Millisecond)}
	case tagTimestamp:
		return Field{Type: Timestamp, Unit: unit(Second), Zone: t.Text(1)}
	case tagDuration:
		return Field{Type: Duration, Unit: unit(Millisecond)}
	case tagInterval:
		return nth(t.Int(0, 2, 0), MonthInterval, MonthDayNanoInterval)
	case tagFixedSizeBinary:
		return Field{Type: FixedSizeBinary, Size: int(t.Int(0, 4, 0))}
	case tagFixedSizeList:
		return Field{Type: FixedSizeList, Size: int(t.Int(0, 4, 0))}
	case tagUnion:
		return Field{Type: Union}
	}
	if int(tag) < len(plainTags) {
		return Field{Type: plainTags[tag]}
	}
	return Field{}
}
