package sdk

import (
	"bytes"
	"fmt"
	"math"
)

// Batch is some rows of a table. It and its arrays are valid until the next batch is read.
type Batch struct {
	rows    int
	columns []*Array
}

// Rows returns the number of rows.
func (b *Batch) Rows() int { return b.rows }

// Column returns the values of the schema's field at index.
func (b *Batch) Column(index int) *Array { return b.columns[index] }

// Array is the values of one column, or of one part of a nested column. [Type] says which methods
// suit which column, and any other panics. A null's value is arbitrary, so ask [Array.IsNull] first.
type Array struct {
	field        Field
	children     []*Array
	dense        bool
	codes        []byte // of a union's children
	dictionaryID int64

	access               access
	width, length        int
	valid, offsets, data []byte
}

func (a *Array) check(suits bool, method string, i int) {
	if !suits || uint(i) >= uint(a.length) {
		a.misuse(suits, method, i)
	}
}

func (a *Array) misuse(suits bool, method string, i int) {
	if suits {
		panic(fmt.Sprintf("%q has %d values, and so none at %d", a.field.Name, a.length, i))
	}
	panic(fmt.Sprintf("%s does not suit %q, whose type is %s", method, a.field.Name, a.field.Type))
}

func bit(bitmap []byte, i int) bool { return bitmap[i/8]>>(i%8)&1 != 0 }

func (a *Array) offset(i int) int { return int(int32(le.Uint32(a.offsets[4*i:]))) }

func (a *Array) bits(i int) uint64 {
	switch a.width {
	case 1:
		return uint64(a.data[i])
	case 2:
		return uint64(le.Uint16(a.data[2*i:]))
	case 4:
		return uint64(le.Uint32(a.data[4*i:]))
	}
	return le.Uint64(a.data[8*i:])
}

// IsNull reports whether value i is null.
func (a *Array) IsNull(i int) bool {
	a.check(true, "IsNull", i)
	if a.field.Type == Union {
		child, index := a.Variant(i)
		return a.children[child].IsNull(index)
	}
	return a.field.Type == Null || a.valid != nil && !bit(a.valid, i)
}

// Bool returns value i of a [Bool] column.
func (a *Array) Bool(i int) bool {
	a.check(a.access == asBool, "Bool", i)
	return bit(a.data, i)
}

// Int returns a signed integer, an unscaled decimal of up to 64 bits, a date or a time.
func (a *Array) Int(i int) int64 {
	a.check(a.access == asInt, "Int", i)
	spare := 64 - 8*a.width
	return int64(a.bits(i)) << spare >> spare
}

// Uint returns an unsigned integer.
func (a *Array) Uint(i int) uint64 {
	a.check(a.access == asUint, "Uint", i)
	return a.bits(i)
}

// Float returns value i of a [Float32] or [Float64] column.
func (a *Array) Float(i int) float64 {
	a.check(a.access == asFloat, "Float", i)
	if a.width == 4 {
		return float64(math.Float32frombits(uint32(a.bits(i))))
	}
	return math.Float64frombits(a.bits(i))
}

// String returns a copy of value i of a [String] or [Binary] column.
func (a *Array) String(i int) string {
	a.check(a.access == asVariableBytes, "String", i)
	return string(a.Bytes(i))
}

// Bytes returns a [String], a [Binary] or the little-endian bytes of any value of fixed width.
// They belong to the batch.
func (a *Array) Bytes(i int) []byte {
	a.check(a.access != asNothing && a.access != asBool && a.access != asNested, "Bytes", i)
	start, end := i*a.width, (i+1)*a.width
	if a.access == asVariableBytes {
		start, end = a.offset(i), a.offset(i+1)
	}
	return a.data[start:end:end]
}

// Items returns the range that a [List], [FixedSizeList] or [Map] value takes in the children.
func (a *Array) Items(i int) (start, end int) {
	if a.field.Type == FixedSizeList {
		a.check(true, "Items", i)
		return i * a.field.Size, (i + 1) * a.field.Size
	}
	a.check(a.field.Type == List || a.field.Type == Map, "Items", i)
	return a.offset(i), a.offset(i + 1)
}

// Variant returns which child of a [Union] holds value i, and where.
func (a *Array) Variant(i int) (child, index int) {
	a.check(a.field.Type == Union, "Variant", i)
	child = bytes.IndexByte(a.codes, a.data[i])
	if a.dense {
		return child, a.offset(i)
	}
	return child, i
}

// Child returns the values of the field's child at index. Those of a [Struct] line up with its own.
func (a *Array) Child(index int) *Array { return a.children[index] }
