package crew

import "sync"

// Task is work that may be running beside its owner. The zero Task is done.
type Task struct {
	running sync.WaitGroup
	err     error
}

// Start does work, on a new goroutine if apart is set. The task must be done. A panic is a failure.
func (t *Task) Start(apart bool, work func() error) {
	run := func() { t.err = try(func(int) error { return work() }, 0) }
	if apart {
		t.running.Go(run)
	} else {
		run()
	}
}

// Wait returns the result of the last work, once that is done.
func (t *Task) Wait() error {
	t.running.Wait()
	return t.err
}

// Offer starts t on one of the crew's threads if any is idle, and does it at once otherwise.
func (c *Crew) Offer(t *Task, work func() error) {
	if c != nil {
		select {
		case c.seats <- struct{}{}:
			t.Start(true, func() error {
				defer func() { <-c.seats }()
				return work()
			})
			return
		default:
		}
	}
	t.Start(false, work)
}
