// Package flatbuffer reads and writes as much of FlatBuffers as Arrow's messages need.
package flatbuffer

import "encoding/binary"

var le = binary.LittleEndian

// Slots is a table to write. Each slot is nil (absent), a bool, uint8, int16, int32, int64 or
// string, or Slots, []Slots or Pairs.
type Slots []any

// Pairs is a vector of structs that each hold two int64.
type Pairs [][2]int64

// Encode returns the buffer whose root is table. Its length is a multiple of 8.
func Encode(table Slots) []byte {
	w := writer{make([]byte, 4, 256)}
	w.link(0, table)
	w.align(8, 0)
	return w.buf
}

// writer goes front to back, which suits offsets that may only point forward.
type writer struct{ buf []byte }

// align pads until a prefix of the given length would end on a multiple of size.
func (w *writer) align(size, prefix int) {
	for (len(w.buf)+prefix)%size != 0 {
		w.buf = append(w.buf, 0)
	}
}

// link appends value, and stores the way to it at from.
func (w *writer) link(from int, value any) {
	w.align(8, 4)
	at := len(w.buf)
	switch v := value.(type) {
	case string:
		w.buf = append(append(le.AppendUint32(w.buf, uint32(len(v))), v...), 0)
	case Pairs:
		w.buf = le.AppendUint32(w.buf, uint32(len(v)))
		for _, pair := range v {
			w.buf = le.AppendUint64(le.AppendUint64(w.buf, uint64(pair[0])), uint64(pair[1]))
		}
	case []Slots:
		w.buf = append(le.AppendUint32(w.buf, uint32(len(v))), make([]byte, 4*len(v))...)
		for i, table := range v {
			w.link(at+4+4*i, table)
		}
	case Slots:
		at = w.table(v)
	default:
		panic("flatbuffer: a slot has an unknown type")
	}
	le.PutUint32(w.buf[from:], uint32(at-from))
}

func (w *writer) table(slots Slots) (at int) {
	vtable := len(w.buf)
	w.buf = append(w.buf, make([]byte, 4+2*len(slots))...)
	w.align(4, 0)
	at = len(w.buf)
	w.buf = le.AppendUint32(w.buf, uint32(at-vtable))
	links := make([]int, len(slots))
	for i, slot := range slots {
		if slot == nil {
			continue
		}
		bits, size, inline := scalar(slot)
		w.align(size, 0)
		le.PutUint16(w.buf[vtable+4+2*i:], uint16(len(w.buf)-at))
		if !inline {
			links[i] = len(w.buf)
		}
		w.buf = le.AppendUint64(w.buf, bits)[:len(w.buf)+size]
	}
	le.PutUint16(w.buf[vtable:], uint16(4+2*len(slots)))
	le.PutUint16(w.buf[vtable+2:], uint16(len(w.buf)-at))
	for i, from := range links {
		if from != 0 {
			w.link(from, slots[i])
		}
	}
	return at
}

func scalar(slot any) (bits uint64, size int, inline bool) {
	switch v := slot.(type) {
	case bool:
		if v {
			bits = 1
		}
		return bits, 1, true
	case uint8:
		return uint64(v), 1, true
	case int16:
		return uint64(v), 2, true
	case int32:
		return uint64(v), 4, true
	case int64:
		return uint64(v), 8, true
	}
	return 0, 4, false
}
