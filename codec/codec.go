// Package codec holds the contracts between fletch and whatever reads or writes a table.
//
// A format ([Decoder], [Encoder]) turns bytes into Arrow batches and back. Listing, outer
// compression, projection, limits and commits are done above it. A table ([TableReader],
// [TableWriter]) takes a URI and does its own planning and commit.
//
// Native and WebAssembly codecs implement the same interfaces. Package codectest checks one.
package codec

// TypeArrow is the in-memory type that every codec speaks.
const TypeArrow = "arrow"

// AnyStorage is the protocol of a codec that works on every protocol that storage can open.
const AnyStorage = "*"

// Direction tells reading from writing.
type Direction string

// The two directions.
const (
	Decode Direction = "decode"
	Encode Direction = "encode"
)

// Codec describes a handler and holds its implementation. For each direction it sets the format
// interface, the table interface or neither. Implementations must be safe for concurrent use.
type Codec struct {
	Name        string
	Version     string
	Description string
	// SHA256 is the hex digest of a WebAssembly codec's file, and empty for a native codec.
	SHA256 string

	// Type, Protocol and Format are the triple that the codec is registered under.
	// An empty Format makes it the generic handler of its protocol.
	Type     string
	Protocol string
	Format   string

	// Extensions, each in lower case with its dot, and Magic, the bytes at offset 0,
	// identify the format's files.
	Extensions []string
	Magic      []byte

	// Splittable promises that Decoder honours [DecodeRequest.Split].
	Splittable bool

	ReadOptions  []Option
	WriteOptions []Option

	Decoder     Decoder
	Encoder     Encoder
	TableReader TableReader
	TableWriter TableWriter
}

// Can reports whether the codec works in the given direction.
func (c *Codec) Can(dir Direction) bool {
	if dir == Decode {
		return c.Decoder != nil || c.TableReader != nil
	}
	return c.Encoder != nil || c.TableWriter != nil
}
