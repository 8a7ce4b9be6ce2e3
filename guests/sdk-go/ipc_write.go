package sdk

import (
	"bufio"

	fb "github.com/fletchio/fletch/guests/sdk-go/internal/flatbuffer"
)

// The members of the MessageHeader union in Arrow's Message.fbs.
const (
	messageSchema uint8 = iota + 1
	messageDictionary
	messageBatch
)

const (
	metadataV5   int16  = 4
	continuation uint32 = 0xFFFFFFFF
)

// writeFrame writes a message's metadata, or with none the end of the stream. Like the rest of
// this file it leaves errors to the writer's Flush.
func writeFrame(out *bufio.Writer, metadata []byte) {
	_, _ = out.Write(le.AppendUint32(le.AppendUint32(nil, continuation), uint32(len(metadata))))
	_, _ = out.Write(metadata)
}

func writeMessage(out *bufio.Writer, kind uint8, header fb.Slots, b *body) {
	writeFrame(out, fb.Encode(fb.Slots{metadataV5, kind, header, b.length}))
	var padding [8]byte
	for _, piece := range b.pieces {
		_, _ = out.Write(piece)
		_, _ = out.Write(padding[:-len(piece)&7])
	}
}

func writeSchema(out *bufio.Writer, schema Schema) {
	writeMessage(out, messageSchema, encodeSchema(schema), &body{})
}

func writeBatch(out *bufio.Writer, rows int64, columns []*Builder) {
	var b body
	for _, column := range columns {
		b.add(column)
	}
	writeMessage(out, messageBatch, fb.Slots{rows, b.nodes, b.buffers}, &b)
}

// writeDictionaries sends the values that each dictionary has gained since the last batch.
func writeDictionaries(out *bufio.Writer, builders []*Builder, nextID *int64, delta bool) {
	for _, builder := range builders {
		if builder.field.Type != Dictionary {
			writeDictionaries(out, builder.children, nextID, delta)
			continue
		}
		if values := builder.children[0]; values.length > 0 || !delta {
			var b body
			b.add(values)
			writeMessage(out, messageDictionary, fb.Slots{*nextID, fb.Slots{int64(values.length), b.nodes, b.buffers}, delta}, &b)
			values.sent += values.length
		}
		*nextID++
	}
}

// body is a batch's buffers, which stay in their builders until they are written.
// Inlining its helpers would add 12 kB to every module.
type body struct {
	nodes, buffers fb.Pairs
	pieces         [][]byte
	length         int64
}

//go:noinline
func (b *body) buffer(pieces ...[]byte) {
	for _, piece := range pieces {
		b.pieces, b.buffers = append(b.pieces, piece), append(b.buffers, [2]int64{b.length, int64(len(piece))})
		b.length += int64(len(piece) + -len(piece)&7)
	}
}

func (b *body) add(column *Builder) {
	b.nodes = append(b.nodes, [2]int64{int64(column.length), int64(column.nulls)})
	switch column.field.Type {
	case Null:
	case Union:
		b.buffer(column.data, column.offsets)
	case String, Binary:
		b.buffer(validity(column), column.offsets, column.data)
	case List:
		b.buffer(validity(column), column.offsets)
	case Map:
		b.buffer(validity(column), column.offsets, nil) // The last is the validity of the entries.
		b.nodes = append(b.nodes, [2]int64{int64(column.children[0].length), 0})
	case FixedSizeList, Struct:
		b.buffer(validity(column))
	default:
		b.buffer(validity(column), column.data)
		return // A dictionary's child travels apart.
	}
	for _, child := range column.children {
		b.add(child)
	}
}

// validity turns the builder's bitmap of nulls, in place, into Arrow's bitmap of values.
//
//go:noinline
func validity(column *Builder) []byte {
	if column.nulls == 0 {
		return nil
	}
	column.absent = append(column.absent, make([]byte, (column.length+7)/8-len(column.absent))...)
	for i := range column.absent {
		column.absent[i] ^= 0xFF
	}
	return column.absent
}
