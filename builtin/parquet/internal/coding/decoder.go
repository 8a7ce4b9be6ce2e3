package coding

import (
	"github.com/fletchio/fletch/builtin/parquet/internal/meta"
	"github.com/fletchio/fletch/codec"
)

// Decoder reads one page's values.
type Decoder interface {
	// Decode appends n values to dst. A decoder of byte arrays stops early once dst.Data is longer
	// than limit, or if 32-bit offsets cannot reach the next value's end.
	Decode(dst *Values, n, limit int) error
}

// NewDecoder starts on the values of a page that has no dictionary indexes. data must outlive it.
func NewDecoder(encoding meta.Encoding, element *meta.Element, data []byte) (Decoder, error) {
	switch t := element.Type; {
	case encoding == meta.Plain && t == meta.Boolean:
		return &plainBools{data: data}, nil
	case encoding == meta.Plain && t == meta.ByteArray:
		return &plainArrays{data}, nil
	case encoding == meta.Plain:
		return &plainFixed{data}, nil
	case encoding == meta.RLE && t == meta.Boolean:
		d := &runBools{}
		_, err := d.StartV1(data, 1, meta.RLE, 0)
		return d, err
	case encoding == meta.DeltaPacked && (t == meta.Int32 || t == meta.Int64):
		d := &deltaInts{}
		return d, d.start(data)
	case encoding == meta.DeltaLength && t == meta.ByteArray:
		return newDeltaArrays(data, false)
	case encoding == meta.DeltaBytes && (t == meta.ByteArray || t == meta.FixedBytes):
		return newDeltaArrays(data, true)
	case encoding == meta.ByteStreamSplit && t != meta.Boolean && t != meta.ByteArray:
		return newSplitStreams(data, element.Width())
	default:
		return nil, codec.Errorf(codec.ErrUnsupported, "%s values in the encoding %s are not supported", t, encoding)
	}
}
