package read

import (
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sync/semaphore"

	"github.com/fletchio/fletch/internal/batches"
)

const (
	// smallWork is the decoded size below which more goroutines cost more than they save.
	smallWork = 256 << 10
	mostLanes = 8
	// mostAhead is the number of row groups whose reads may start before their turn.
	mostAhead = 32
)

// schedule is the state of the row groups. It belongs to the goroutine that takes the batches.
type schedule struct {
	parts []*part // those that have not been started
	// The reads of the first ahead parts have started, and hold aheadBytes.
	ahead      int
	aheadBytes int64
	// Without a crew, solo is the row group in progress. With one, lanes are.
	solo  *group
	lanes []*lane
}

// lane decodes one row group on its own goroutine, as far ahead of the consumer as its queue allows.
type lane struct {
	cost    int64
	queue   *semaphore.Weighted
	batches chan queued
	err     error // set before batches is closed
}

type queued struct {
	batch  arrow.RecordBatch
	weight int64
}

func (r *reader) next() (arrow.RecordBatch, error) {
	if r.crew != nil {
		return r.nextFromLanes()
	}
	for r.solo != nil || len(r.parts) > 0 {
		if r.solo == nil {
			r.solo = &group{reader: r, part: r.nextPart()}
		}
		if batch, _, err := r.solo.next(); !batches.IsEnd(err) {
			return batch, err
		}
		r.solo.close()
		r.solo = nil
	}
	return nil, io.EOF
}

// nextPart starts the reads of the next row group and of some after it, and returns the first.
func (r *reader) nextPart() *part {
	for r.ahead < min(len(r.parts), mostAhead) && (r.ahead == 0 || r.aheadBytes+r.parts[r.ahead].fetched <= r.room()/4) {
		p := r.parts[r.ahead]
		for i := range p.cursors {
			p.cursors[i].Prefetch()
		}
		r.ahead, r.aheadBytes = r.ahead+1, r.aheadBytes+p.fetched
	}
	p := r.parts[0]
	r.parts[0] = nil
	r.parts, r.ahead, r.aheadBytes = r.parts[1:], r.ahead-1, r.aheadBytes-p.fetched
	return p
}

func (r *reader) nextFromLanes() (arrow.RecordBatch, error) {
	for r.startLanes(); len(r.lanes) > 0; r.startLanes() {
		head := r.lanes[0]
		if item, ok := <-head.batches; ok {
			head.queue.Release(item.weight)
			return item.batch, nil
		}
		if r.lanes = r.lanes[1:]; head.err != nil {
			return nil, head.err
		}
	}
	return nil, io.EOF
}

func (r *reader) startLanes() {
	queue := max(1, r.room()/4)
	var used int64
	for _, l := range r.lanes {
		used += l.cost
	}
	for len(r.parts) > 0 && len(r.lanes) < min(r.req.Threads, mostLanes) {
		p := r.parts[0]
		cost := p.fetched + p.pages + min(p.work, queue+r.req.BatchBytes)
		if used += cost; len(r.lanes) > 0 && used > 3*r.room() {
			return
		}
		l := &lane{cost: cost, queue: semaphore.NewWeighted(queue), batches: make(chan queued, 16)}
		r.lanes = append(r.lanes, l)
		go l.run(&group{reader: r, part: r.nextPart()}, queue)
	}
}

func (l *lane) run(g *group, queue int64) {
	defer close(l.batches)
	defer g.close()
	for {
		batch, size, err := g.next()
		if err != nil {
			if !batches.IsEnd(err) {
				l.err = err
			}
			return
		}
		weight := min(size, queue)
		if l.queue.Acquire(g.ctx, weight) != nil {
			batch.Release()
			l.err = g.stopped()
			return
		}
		l.batches <- queued{batch, weight}
	}
}

// stopLanes waits for the lanes, whose context has ended.
func (r *reader) stopLanes() {
	if r.solo != nil {
		r.solo.close()
	}
	for _, l := range r.lanes {
		for item := range l.batches {
			item.batch.Release()
		}
	}
}
