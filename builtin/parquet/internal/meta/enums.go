// Package meta reads and writes Parquet's footer and page headers. The numbers in it are those of
// parquet.thrift. It keeps only the fields that fletch uses.
package meta

import "strconv"

// Magic starts and ends a file.
const Magic = "PAR1"

// ArrowSchemaKey is the footer key that holds a base64 Arrow schema message.
const ArrowSchemaKey = "ARROW:schema"

// FieldIDKey is the key of an Arrow field's metadata that holds [Element.FieldID].
const FieldIDKey = "PARQUET:field_id"

// Type is a physical type.
type Type int32

// The physical types, and Group for an element that has none.
const (
	Group Type = iota - 1
	Boolean
	Int32
	Int64
	Int96
	Float
	Double
	ByteArray
	FixedBytes
)

func (t Type) String() string {
	return name(t, "BOOLEAN", "INT32", "INT64", "INT96", "FLOAT", "DOUBLE", "BYTE_ARRAY", "FIXED_LEN_BYTE_ARRAY")
}

// Repetition says how often a field occurs in its parent.
type Repetition int32

// The repetitions.
const (
	Required Repetition = iota
	Optional
	Repeated
)

// Encoding is how a page lays out values or levels.
type Encoding int32

// The encodings.
const (
	Plain           Encoding = 0
	PlainDictionary Encoding = 2
	RLE             Encoding = 3
	BitPacked       Encoding = 4
	DeltaPacked     Encoding = 5
	DeltaLength     Encoding = 6
	DeltaBytes      Encoding = 7
	RLEDictionary   Encoding = 8
	ByteStreamSplit Encoding = 9
)

func (e Encoding) String() string {
	return name(e, "PLAIN", "GROUP_VAR_INT", "PLAIN_DICTIONARY", "RLE", "BIT_PACKED", "DELTA_BINARY_PACKED",
		"DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY", "RLE_DICTIONARY", "BYTE_STREAM_SPLIT", "ALP")
}

// Compression is a column chunk's compression.
type Compression int32

// The compressions.
const (
	Uncompressed Compression = iota
	Snappy
	Gzip
	LZO
	Brotli
	LegacyLZ4
	Zstd
	LZ4Raw
)

func (c Compression) String() string {
	return name(c, "UNCOMPRESSED", "SNAPPY", "GZIP", "LZO", "BROTLI", "LZ4", "ZSTD", "LZ4_RAW")
}

func name[T ~int32](value T, names ...string) string {
	if value >= 0 && int(value) < len(names) {
		return names[value]
	}
	return "number " + strconv.Itoa(int(value))
}
