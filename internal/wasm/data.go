package wasm

// The forms of a data segment, beside 0, which is active in memory 0.
const (
	dataPassive  = 1
	dataExplicit = 2
)

// widestGap is the most zeros that are put between two data segments to join them.
const widestGap = 4 << 10

type dataSegment struct {
	passive bool
	offset  int
	bytes   []byte
}

func (r *meter) writeDataCount(out *output) {
	if c := r.section(sectionDataCount); c != nil {
		r.dataSegments = boundSegments.check(c, int(c.u32()))
		c.finish("the data count")
		out.uint(r.dataSegments)
	}
}

func (r *meter) readDataSegment(c *cursor) (s dataSegment) {
	form := c.index("form of data segment", 3)
	if form == dataExplicit {
		c.index("memory", r.memories)
	}
	if s.passive = form == dataPassive; !s.passive {
		isConstant := c.byte() == opI32Const
		if s.offset = int(uint32(c.signed(32))); !isConstant || c.byte() != opEnd {
			c.unsupported("an initial value that is not a plain constant")
		}
	}
	s.bytes = c.bytes(c.count())
	return s
}

// writeData joins segments that follow each other closely. Go's linker cuts one at every few zeros,
// and Wasmtime compiles code for each and aborts the process on tens of thousands.
// Only a module with a data count can name its segments, so only there must they stay apart.
func (r *meter) writeData(out *output) {
	var segments []dataSegment
	spare, written := len(r.file), 0 // the zeros that may still be added, and the end of all segments so far
	r.each(sectionData, boundDataSegments, func(c *cursor) {
		s := r.readDataSegment(c)
		joined := false
		if gap := s.offset - written; r.sections[sectionDataCount] == nil && len(segments) > 0 && gap >= 0 && gap <= min(widestGap, spare) {
			last := &segments[len(segments)-1]
			if joined = !s.passive && !last.passive && last.offset+len(last.bytes) == written; joined {
				last.bytes, spare = append(append(last.bytes, make([]byte, gap)...), s.bytes...), spare-gap
			}
		}
		if written = max(written, s.offset+len(s.bytes)); !joined {
			segments = append(segments, s)
			boundSegments.check(c, len(segments))
		}
	})
	out.uint(len(segments))
	for _, s := range segments {
		if s.passive {
			out.put(dataPassive)
		} else {
			out.put(0)
			out.constant(int(int32(s.offset)))
			out.put(opEnd)
		}
		out.sized(s.bytes)
	}
}
