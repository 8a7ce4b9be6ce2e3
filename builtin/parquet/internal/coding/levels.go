package coding

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/fletchio/fletch/builtin/parquet/internal/meta"
	"github.com/fletchio/fletch/builtin/parquet/internal/scratch"
	"github.com/fletchio/fletch/codec"
)

// Levels reads a page's definition or repetition levels.
type Levels struct {
	runs hybrid
	most byte
	// legacy is set for BIT_PACKED, where runs.data has the highest bit first and runs.next counts bits.
	legacy bool
}

// Start begins on the levels of a version 2 page, none of which may be above most.
func (l *Levels) Start(data []byte, most byte) {
	*l = Levels{runs: hybrid{data: data, width: uint(bits.Len8(most))}, most: most}
}

// StartV1 begins on the count levels at the front of a version 1 page, and returns what follows them.
func (l *Levels) StartV1(page []byte, most byte, encoding meta.Encoding, count int) ([]byte, error) {
	var size uint64
	switch {
	case most == 0:
		return page, nil
	case encoding == meta.BitPacked:
		size = (uint64(count)*uint64(bits.Len8(most)) + 7) / 8
	case encoding != meta.RLE:
		return nil, codec.Errorf(codec.ErrUnsupported, "levels in the encoding %s are not supported", encoding)
	case len(page) < 4:
		return nil, errors.New("the page ends before its levels")
	default:
		size, page = uint64(le.Uint32(page)), page[4:]
	}
	if size > uint64(len(page)) {
		return nil, fmt.Errorf("the levels take %d bytes, and the page has %d", size, len(page))
	}
	l.Start(page[:size], most)
	l.legacy = encoding == meta.BitPacked
	return page[size:], nil
}

// Read fills dst. In all, the caller reads no more levels than the page declares.
func (l *Levels) Read(dst []byte) error {
	if l.legacy {
		l.readLegacy(dst)
	} else if err := readHybrid(&l.runs, dst); err != nil {
		return fmt.Errorf("levels: %w", err)
	}
	if everyValueFits := l.most&(l.most+1) == 0; !everyValueFits && len(dst) > 0 && slices.Max(dst) > l.most {
		return fmt.Errorf("a level is %d, and the schema allows %d", slices.Max(dst), l.most)
	}
	return nil
}

func (l *Levels) readLegacy(dst []byte) {
	h := &l.runs
	for i := range dst {
		dst[i] = 0
		for range h.width {
			dst[i] = dst[i]<<1 | h.data[h.next>>3]>>(7-h.next&7)&1
			h.next++
		}
	}
}

// AppendLevels adds levels as a version 1 page has them.
func AppendLevels(out *scratch.Buffer, levels []byte, most byte) {
	if most == 0 {
		return
	}
	out.Extend(4)
	start := out.Len()
	AppendHybrid(out, levels, uint(bits.Len8(most)))
	le.PutUint32(out.Bytes()[start-4:], uint32(out.Len()-start))
}
