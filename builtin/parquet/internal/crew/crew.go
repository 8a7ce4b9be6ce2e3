// Package crew shares a number of threads among loops that run at the same time.
package crew

import (
	"cmp"
	"sync"
	"sync/atomic"

	"github.com/fletchio/fletch/codec"
	"github.com/fletchio/fletch/internal/fault"
)

// Crew is safe for concurrent use. The nil Crew works on the caller's goroutine.
type Crew struct{ seats chan struct{} }

// New returns a crew that does at most threads things at once.
func New(threads int) *Crew { return &Crew{make(chan struct{}, threads)} }

// Each does work(0) to work(n-1), and returns when none is running. It starts no more after a
// failure, and returns the failure with the lowest index. A panic is a failure.
func (c *Crew) Each(n int, work func(i int) error) error {
	if c == nil {
		for i := range n {
			if err := try(work, i); err != nil {
				return err
			}
		}
		return nil
	}
	var next atomic.Int64
	var helpers sync.WaitGroup
	failures, taken := make([]error, n), make(chan struct{})
	finish := sync.OnceFunc(func() { close(taken) })
	help := func() {
		select {
		case c.seats <- struct{}{}:
		case <-taken:
			return
		}
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			if failures[i] = try(work, i); failures[i] != nil {
				next.Store(int64(n))
			}
		}
		finish()
		<-c.seats
	}
	for range min(n, cap(c.seats)) - 1 {
		helpers.Go(help)
	}
	help()
	helpers.Wait()
	return cmp.Or(failures...)
}

func try(work func(int) error, i int) (err error) {
	defer fault.Recover(&err, codec.ErrCodecFault)
	return work(i)
}
