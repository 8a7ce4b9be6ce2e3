package runtime

import (
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/fletchio/fletch/codec"
)

const (
	// splitSize is large enough to hide an instance's start, and small enough that a split's
	// batches can wait in memory for their turn.
	splitSize   = 8 << 20
	splitsAhead = 4 // batches
	mostSplits  = 16
)

// decoding reads one file with one call, or with several on consecutive ranges of bytes.
type decoding struct {
	*session
	in  codec.Input
	req codec.DecodeRequest

	size    int64
	rest    codec.ByteRange // not yet handed to a call
	running []*decodeCall   // in file order
	extra   int             // the places in the tenant's quota that are taken beside the read's own
}

// start returns once the schema is known.
func (d *decoding) start() (schema *arrow.Schema, err error) {
	if d.req.Split == nil {
		d.req.Schema = nil // Only a split is told its schema.
	}
	if err := d.plan(); err != nil {
		return nil, err
	}
	if d.rest.Start == d.rest.End {
		d.running = append(d.running, d.launch(d.in, d.in, d.req, 1))
		if schema = <-d.running[0].schema; schema == nil {
			return nil, d.running[0].wait()
		}
		return schema, nil
	}
	if d.req.Schema == nil {
		req := d.req
		req.SchemaOnly, req.Split = true, nil
		first := d.launch(io.NewSectionReader(d.in, 0, d.size), d.in, req, 1)
		d.req.Schema = <-first.schema
		if err := first.wait(); err != nil {
			return nil, err
		}
	}
	d.fill()
	return d.req.Schema, nil
}

// plan leaves rest empty unless the work is worth splitting.
func (d *decoding) plan() (err error) {
	if !d.Splittable || !d.in.Seekable() || d.settings.Threads == 1 || d.req.SchemaOnly || d.req.Limit > 0 {
		return nil
	}
	if d.size, err = d.in.Size(); err != nil {
		return err
	}
	all := codec.ByteRange{End: d.size}
	if split := d.req.Split; split != nil {
		all = codec.ByteRange{Start: split.Start, End: min(split.End, d.size)}
	}
	if all.End-all.Start > splitSize {
		d.rest = all
	}
	return nil
}

// fill starts as many calls as the threads and the quota allow. It never waits for the quota,
// which could deadlock, since the read's own place is always enough to go on.
func (d *decoding) fill() {
	for d.rest.Start < d.rest.End && len(d.running) <= min(d.settings.Threads, mostSplits) {
		if len(d.running) > 0 {
			if !d.budget.Quota.TryEnter(codec.Decode) {
				return
			}
			d.extra++
		}
		req := d.req
		req.Split = &codec.ByteRange{Start: d.rest.Start, End: min(d.rest.Start+splitSize, d.rest.End)}
		d.rest.Start = req.Split.End
		d.running = append(d.running, d.launch(io.NewSectionReader(d.in, 0, d.size), d.in, req, splitsAhead))
	}
}

func (d *decoding) next() (arrow.RecordBatch, error) {
	for len(d.running) > 0 {
		if batch, ok := <-d.running[0].batches; ok {
			return batch, nil
		}
		if err := d.retire(); err != nil {
			return nil, err
		}
		d.fill()
	}
	return nil, io.EOF
}

// retire waits for the oldest call.
func (d *decoding) retire() error {
	err := d.running[0].wait()
	if d.running = d.running[1:]; d.extra > 0 {
		d.extra--
		d.budget.Quota.Leave(codec.Decode)
	}
	return err
}

func (d *decoding) stop(error) {
	d.cancel()
	for len(d.running) > 0 {
		_ = d.retire() // The read has its result already.
	}
	d.end()
}
