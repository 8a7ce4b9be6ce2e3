// Package shard reads many files as one table, and writes one table as many files.
package shard

import (
	"context"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/fletchio/fletch/codec"
	"github.com/fletchio/fletch/internal/batches"
	"github.com/fletchio/fletch/internal/budget"
	"github.com/fletchio/fletch/internal/fault"
)

// Piece is one file of a table.
type Piece struct {
	// Size is its stored bytes.
	Size int64
	// Open returns its batches, already of the table's schema.
	Open func(ctx context.Context, threads int) (array.RecordReader, error)
}

const (
	// A piece of this size keeps every thread busy by itself. Smaller ones get a thread each.
	largePiece   = 16 << 20
	batchesAhead = 2
)

// Concat returns the pieces' batches in order, while up to width small pieces are read at once.
// Pieces beyond the first take places in the tenant's quota, if there are any to spare.
func Concat(ctx context.Context, schema *arrow.Schema, pieces []Piece, threads, width int) array.RecordReader {
	c := &concat{pieces: pieces, threads: threads, width: width}
	c.ctx, c.cancel = context.WithCancel(ctx)
	if b := budget.From(ctx); b != nil {
		c.quota = b.Quota
	}
	return batches.NewReader(ctx, schema, c.next, c.stop)
}

type concat struct {
	ctx            context.Context
	cancel         context.CancelFunc
	quota          *budget.Quota
	threads, width int

	pieces  []Piece // not yet started
	running []*feed
	bytes   int64 // of the running pieces
}

// feed is batches that come from another goroutine.
type feed struct {
	size    int64
	batches chan arrow.RecordBatch
	err     error // set before batches is closed
}

func startFeed(ctx context.Context, open func() (array.RecordReader, error)) *feed {
	f := &feed{batches: make(chan arrow.RecordBatch, batchesAhead)}
	go func() {
		defer close(f.batches)
		defer fault.Recover(&f.err, codec.ErrCodecFault)
		var r array.RecordReader
		if r, f.err = open(); f.err != nil {
			return
		}
		defer r.Release()
		f.err = batches.Each(ctx, r, func(batch arrow.RecordBatch) error {
			batch.Retain()
			select {
			case f.batches <- batch:
				return nil
			case <-ctx.Done():
				batch.Release()
				return context.Cause(ctx)
			}
		})
	}()
	return f
}

func (c *concat) fill() {
	for len(c.pieces) > 0 {
		piece := c.pieces[0]
		if len(c.running) > 0 && (len(c.running) >= c.width || c.bytes+piece.Size > int64(c.threads)*largePiece || !c.quota.TryEnter(codec.Decode)) {
			return
		}
		threads := 1
		if piece.Size >= largePiece || len(c.pieces) == 1 {
			threads = c.threads
		}
		f := startFeed(c.ctx, func() (array.RecordReader, error) { return piece.Open(c.ctx, threads) })
		f.size, c.bytes = piece.Size, c.bytes+piece.Size
		c.pieces, c.running = c.pieces[1:], append(c.running, f)
	}
}

func (c *concat) next() (arrow.RecordBatch, error) {
	for c.fill(); len(c.running) > 0; c.fill() {
		if batch, ok := <-c.running[0].batches; ok {
			return batch, nil
		}
		if err := c.retire(); err != nil {
			return nil, err
		}
	}
	return nil, io.EOF
}

func (c *concat) retire() error {
	f := c.running[0]
	for batch := range f.batches {
		batch.Release()
	}
	if c.running, c.bytes = c.running[1:], c.bytes-f.size; len(c.running) > 0 {
		c.quota.Leave(codec.Decode)
	}
	return f.err
}

func (c *concat) stop(error) {
	c.cancel()
	for len(c.running) > 0 {
		_ = c.retire() // The read has its result already.
	}
}

// Ahead reads r on another goroutine, so that its consumer works meanwhile. It takes over r.
// interrupt must make a Next of r that is waiting return.
func Ahead(ctx context.Context, r array.RecordReader, interrupt func()) array.RecordReader {
	inner, cancel := context.WithCancel(ctx)
	f := startFeed(inner, func() (array.RecordReader, error) { return r, nil })
	next := func() (arrow.RecordBatch, error) {
		if batch, ok := <-f.batches; ok {
			return batch, nil
		} else if f.err != nil {
			return nil, f.err
		}
		return nil, io.EOF
	}
	return batches.NewReader(ctx, r.Schema(), next, func(error) {
		cancel()
		interrupt()
		for batch := range f.batches {
			batch.Release()
		}
	})
}
