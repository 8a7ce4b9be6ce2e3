package runtime

import (
	"context"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/fletchio/fletch/abi"
	"github.com/fletchio/fletch/codec"
	"github.com/fletchio/fletch/internal/batches"
	"github.com/fletchio/fletch/internal/budget"
	"github.com/fletchio/fletch/internal/ipc"
)

// Decode implements [codec.Decoder].
func (p *program) Decode(ctx context.Context, in codec.Input, req codec.DecodeRequest) (array.RecordReader, error) {
	if req.Split != nil && !p.Splittable {
		return nil, p.named(codec.Errorf(codec.ErrInvalidArgument, "it is not splittable"))
	}
	s, err := p.begin(ctx, codec.Decode, req.Settings)
	if err != nil {
		return nil, err
	}
	if s.ownBudget {
		in = s.budget.Watch(in)
	}
	d := &decoding{session: s, in: in, req: req}
	schema, err := d.start()
	if err != nil {
		d.stop(err)
		return nil, p.named(err)
	}
	next := func() (arrow.RecordBatch, error) {
		batch, err := d.next()
		if err != nil && !batches.IsEnd(err) {
			err = p.named(err)
		}
		return batch, err
	}
	return batches.NewReader(s.ctx, schema, next, d.stop), nil
}

// decodeCall is a call that runs on its own goroutine.
type decodeCall struct {
	schema  chan *arrow.Schema
	batches chan arrow.RecordBatch
	err     error // set before the channels are closed
}

// launch starts a call, which may run ahead of its reader by so many batches.
func (s *session) launch(stream io.Reader, whole codec.Input, req codec.DecodeRequest, ahead int) *decodeCall {
	c := s.newCall()
	c.input = guestInput{stream: stream, whole: whole}
	setDecodeParams(c.params, req)
	d := &decodeCall{schema: make(chan *arrow.Schema, 1), batches: make(chan arrow.RecordBatch, ahead)}
	go func() {
		defer close(d.batches)
		defer close(d.schema)
		d.err = c.decode(d, req.Schema)
	}()
	return d
}

func setDecodeParams(params map[string]string, req codec.DecodeRequest) {
	if req.Columns != nil {
		var names strings.Builder
		for _, name := range req.Columns {
			if strings.Contains(name, "\x00") { // It cannot be asked for by name, so every column is.
				names.Reset()
				req.Columns = nil
				break
			}
			names.WriteString(name + "\x00")
		}
		if req.Columns != nil {
			params[abi.ParamColumns] = names.String()
		}
	}
	if req.SchemaOnly {
		params[abi.ParamLimit] = "0"
	} else if req.Limit > 0 {
		params[abi.ParamLimit] = strconv.FormatInt(req.Limit, 10)
	}
	if req.Split != nil {
		params[abi.ParamSplitStart], params[abi.ParamSplitEnd] = strconv.FormatInt(req.Split.Start, 10), strconv.FormatInt(req.Split.End, 10)
		if req.Schema != nil {
			params[abi.ParamSchema] = string(ipc.SchemaMessage(req.Schema))
		}
	}
}

// decode runs the guest. Its output is copied once, into the buffers that the batches keep, and checked there.
func (c *call) decode(to *decodeCall, want *arrow.Schema) error {
	stream := ipc.NewStream(ipc.Config{
		Limits: c.settings.Limits, Allocator: c.settings.Allocator, Uncompressed: true, Hold: c.hold,
		Produce: func(bytes int64) error { return c.budget.Produce(bytes, c.Limits.Output) },
	})
	defer stream.Release()
	announced := false
	c.output = func(p []byte) {
		for len(p) > 0 {
			if stream.Ended() {
				panic(faultf("it wrote more after the end of its Arrow stream"))
			}
			n := copy(stream.Room(), p)
			batch, err := stream.Advance(n)
			if p = p[n:]; err != nil {
				panic(c.blame(err))
			}
			if batch != nil {
				c.deliver(to, batch)
			} else if schema := stream.Schema(); schema != nil && !announced {
				if want != nil && !schema.Equal(want) {
					panic(faultf("a split has another schema than the whole file: %.500q, and not %.500q", schema, want))
				}
				announced = true
				to.schema <- schema
			}
			c.Step()
		}
	}
	switch err := c.run(); {
	case err != nil:
		return err
	case stream.Schema() == nil:
		return faultf("it returned without writing an Arrow schema")
	case !stream.Ended():
		return faultf("it returned before the end marker of its Arrow stream")
	default:
		return nil
	}
}

// blame turns the checker's refusal into the codec's fault, unless a limit is the cause.
func (c *call) blame(err error) error {
	var limit *codec.LimitError
	if !errors.As(err, &limit) {
		return faultf("it wrote invalid Arrow: %s", err.Error())
	}
	own, host := c.Limits, c.budget.Limits
	for name, pair := range map[string][2]int64{
		"batch": {own.Batch, host.Batch}, "schema_size": {own.SchemaSize, host.SchemaSize},
		"schema_depth": {own.SchemaDepth, host.SchemaDepth}, "schema_fields": {own.SchemaFields, host.SchemaFields},
	} {
		if limit.Limit == name && lowest(pair[1], pair[0]) < pair[1] {
			return budget.ManifestLimit(name, pair[0])
		}
	}
	return err
}

func (c *call) deliver(to *decodeCall, batch arrow.RecordBatch) {
	sent := false
	defer func() {
		if !sent {
			batch.Release()
		}
	}()
	if batch.NumRows() == 0 {
		return
	}
	c.waiting(func() error {
		select {
		case to.batches <- batch:
			sent = true
			return nil
		case <-c.ctx.Done():
			return context.Cause(c.ctx)
		}
	})
}

// wait discards the call's batches until it has ended, and returns its error.
func (d *decodeCall) wait() error {
	for batch := range d.batches {
		batch.Release()
	}
	return d.err
}
