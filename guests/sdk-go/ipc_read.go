package sdk

import (
	"bytes"
	"errors"
	"io"
	"math"
	"slices"

	fb "github.com/fletchio/fletch/guests/sdk-go/internal/flatbuffer"
)

func malformed(what string) error {
	return Errorf(ErrBadData, "the Arrow stream is malformed: %s", what)
}

// stream reads an uncompressed, little-endian Arrow IPC stream. Each message reuses the memory of
// the one before.
type stream struct {
	in             io.Reader
	schema         Schema
	batch          Batch
	metadata, body []byte
	ended          bool

	// onDictionary is given each dictionary message. Without it they are refused.
	onDictionary func(id int64, delta bool, load func(values *Array) error) error
}

func openStream(in io.Reader) (*stream, error) {
	s := &stream{in: in}
	kind, header, buffer, err := s.message()
	if err != nil {
		return nil, err
	}
	if kind != messageSchema || header.Int(0, 2, 0) != 0 {
		return nil, malformed("it does not start with a little-endian schema")
	}
	s.schema.Metadata = decodeMetadata(header.Tables(2))
	s.schema.Fields, s.batch.columns, err = decodeFields(header.Tables(1), 1)
	if buffer.Broken() {
		return nil, malformed("the schema points outside its message")
	}
	if err != nil {
		return nil, err
	}
	if err := checkFields(s.schema.Fields, 1); err != nil {
		return nil, malformed(err.Error())
	}
	return s, nil
}

// take reads n bytes into buf, which grows only as they arrive.
func (s *stream) take(buf []byte, n int64) ([]byte, error) {
	if n < 0 || n > math.MaxInt32 {
		return nil, malformed("a length is negative, or 2 GiB or more")
	}
	for buf = buf[:0]; len(buf) < int(n); {
		buf = slices.Grow(buf, min(int(n)-len(buf), max(3*len(buf), 64<<10)))
		end := min(cap(buf), int(n))
		if _, err := io.ReadFull(s.in, buf[len(buf):end]); err != nil {
			return nil, malformed("it is cut short")
		}
		buf = buf[:end]
	}
	return buf, nil
}

// message reads the next message and its body. At the end marker it only sets ended.
func (s *stream) message() (kind uint8, header fb.Table, buffer *fb.Buffer, err error) {
	if s.metadata, err = s.take(s.metadata, 8); err != nil {
		return 0, header, nil, err
	}
	if le.Uint32(s.metadata) != continuation {
		return 0, header, nil, malformed("a message lacks its marker")
	}
	if s.metadata, err = s.take(s.metadata, int64(le.Uint32(s.metadata[4:]))); err != nil {
		return 0, header, nil, err
	}
	if s.ended = len(s.metadata) == 0; s.ended {
		return 0, header, nil, nil
	}
	buffer, root := fb.Open(s.metadata)
	s.body, err = s.take(s.body, root.Int(3, 8, 0))
	return uint8(root.Int(1, 1, 0)), root.Table(2), buffer, err
}

// next returns nil at the end.
func (s *stream) next() (*Batch, error) {
	for !s.ended {
		kind, header, buffer, err := s.message()
		switch {
		case err != nil || s.ended:
			return nil, err
		case kind == messageBatch:
			s.batch.rows, err = s.load(header, buffer, s.batch.columns)
			return &s.batch, err
		case kind != messageDictionary || s.onDictionary == nil:
			return nil, malformed("a message is not a batch")
		}
		err = s.onDictionary(header.Int(0, 8, 0), header.Int(2, 1, 0) != 0, func(values *Array) error {
			_, err := s.load(header.Table(1), buffer, []*Array{values})
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return nil, nil
}

func (s *stream) load(header fb.Table, buffer *fb.Buffer, columns []*Array) (int, error) {
	l := loader{nodes: header.Vector(1, 16), buffers: header.Vector(2, 16), body: s.body}
	rows := header.Int(0, 8, 0)
	if header.Table(3).Present() {
		return 0, Errorf(ErrUnsupported, "the Arrow stream is compressed")
	}
	l.require(!buffer.Broken() && rows >= 0 && rows <= math.MaxInt32, "a batch's header is corrupt")
	for _, column := range columns {
		l.array(column, rows)
	}
	if l.err != nil {
		return 0, malformed(l.err.Error())
	}
	return int(rows), nil
}

// loader points arrays at a batch's buffers, and checks all that their methods rely on.
type loader struct {
	nodes, buffers, body []byte
	err                  error
}

func (l *loader) require(ok bool, otherwise string) bool {
	if !ok && l.err == nil {
		l.err = errors.New(otherwise)
	}
	return l.err == nil
}

func (l *loader) pair(list *[]byte) (first, second int64) {
	if !l.require(len(*list) >= 16, "a batch has too few arrays or buffers") {
		return 0, 0
	}
	first, second = int64(le.Uint64(*list)), int64(le.Uint64((*list)[8:]))
	*list = (*list)[16:]
	return first, second
}

func (l *loader) buffer(atLeast int64) []byte {
	start, length := l.pair(&l.buffers)
	if !l.require(start >= 0 && length >= atLeast && length <= int64(len(l.body))-start, "a buffer is too short, or outside its batch") {
		return nil
	}
	return l.body[start : start+length : start+length]
}

// offsets loads an array's offsets, and returns the last.
func (l *loader) offsets(a *Array) (end int64) {
	if a.length == 0 {
		a.offsets = l.buffer(0)
		return 0
	}
	a.offsets = l.buffer(4 * (int64(a.length) + 1))
	for i := 0; l.err == nil && i <= a.length; i++ {
		next := int64(a.offset(i))
		l.require(next >= end, "offsets decrease")
		end = next
	}
	return end
}

func (l *loader) array(a *Array, atLeast int64) {
	length, nulls := l.pair(&l.nodes)
	if !l.require(length >= atLeast && length <= math.MaxInt32, "an array is too short or too long") {
		return
	}
	a.length, a.valid, a.access, a.width = int(length), nil, types[a.field.Type].access, a.field.width()
	switch {
	case a.field.Type == Null:
		return
	case a.field.Type == Union:
		l.union(a)
		return
	case nulls != 0:
		a.valid = l.buffer((length + 7) / 8)
	default:
		l.buffer(0)
	}
	items := length
	switch a.field.Type {
	case Bool:
		a.data = l.buffer((length + 7) / 8)
	case String, Binary:
		a.data = l.buffer(l.offsets(a))
	case List:
		items = l.offsets(a)
	case Map:
		items = l.offsets(a)
		l.pair(&l.nodes) // The entries are a struct with no nulls.
		l.buffer(0)
	case FixedSizeList:
		items *= int64(a.field.Size)
	case Struct:
	default:
		a.data = l.buffer(length * int64(a.width))
		return // A dictionary's child travels apart.
	}
	for _, child := range a.children {
		l.array(child, items)
	}
}

func (l *loader) union(a *Array) {
	a.data = l.buffer(int64(a.length))
	if a.dense {
		a.offsets = l.buffer(4 * int64(a.length))
	}
	for _, child := range a.children {
		l.array(child, 0)
	}
	for i := 0; l.err == nil && i < a.length; i++ {
		if l.require(bytes.IndexByte(a.codes, a.data[i]) >= 0, "a union has an unknown type code") {
			child, index := a.Variant(i)
			l.require(index >= 0 && index < a.children[child].length, "a union points outside its child")
		}
	}
}
