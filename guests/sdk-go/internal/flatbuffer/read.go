package flatbuffer

// Buffer is being read. Whatever lies out of bounds reads as absent and makes the buffer
// [Buffer.Broken], so a caller checks once, at the end.
type Buffer struct {
	data   []byte
	broken bool
	// budget bounds the bytes visited, since offsets may share their targets without end.
	budget int64
}

// Table is a table in a [Buffer]. An absent one has only absent slots.
type Table struct {
	buffer *Buffer
	at     int64
}

// Open returns the buffer over data, and its root.
func Open(data []byte) (*Buffer, Table) {
	b := &Buffer{data: data, budget: 64*int64(len(data)) + 1024}
	return b, Table{b, b.uint(0, 4)}
}

// Broken reports whether any read so far has failed.
func (b *Buffer) Broken() bool { return b.broken }

func (b *Buffer) bytes(at, size int64) []byte {
	b.budget -= size
	if b.broken || at < 0 || at+size > int64(len(b.data)) || b.budget < 0 {
		b.broken = true
		return nil
	}
	return b.data[at : at+size]
}

func (b *Buffer) uint(at, size int64) int64 {
	var word [8]byte
	copy(word[:], b.bytes(at, size))
	return int64(le.Uint64(word[:]))
}

// slot returns a slot's position, or 0 if it is absent.
func (t Table) slot(index int) int64 {
	if t.at == 0 {
		return 0
	}
	vtable, entry := t.at-int64(int32(t.buffer.uint(t.at, 4))), int64(4+2*index)
	if entry >= t.buffer.uint(vtable, 2) {
		return 0
	}
	if offset := t.buffer.uint(vtable+entry, 2); offset != 0 {
		return t.at + offset
	}
	return 0
}

// Present reports whether the table is there.
func (t Table) Present() bool { return t.at != 0 }

// Int returns the signed integer of size bytes in a slot.
func (t Table) Int(index int, size, absent int64) int64 {
	at := t.slot(index)
	if at == 0 {
		return absent
	}
	return t.buffer.uint(at, size) << (64 - 8*size) >> (64 - 8*size)
}

// Table returns the table in a slot.
func (t Table) Table(index int) Table {
	at := t.slot(index)
	if at != 0 {
		at += t.buffer.uint(at, 4)
	}
	return Table{t.buffer, at}
}

// Vector returns the bytes of a vector whose elements have the given size.
func (t Table) Vector(index int, size int64) []byte {
	at := t.Table(index).at
	if at == 0 {
		return nil
	}
	return t.buffer.bytes(at+4, size*t.buffer.uint(at, 4))
}

// Text returns the string in a slot.
func (t Table) Text(index int) string { return string(t.Vector(index, 1)) }

// Tables returns the vector of tables in a slot.
func (t Table) Tables(index int) []Table {
	first, offsets := t.Table(index).at+4, t.Vector(index, 4)
	tables := make([]Table, len(offsets)/4)
	for i := range tables {
		tables[i] = Table{t.buffer, first + int64(4*i) + int64(le.Uint32(offsets[4*i:]))}
	}
	return tables
}
