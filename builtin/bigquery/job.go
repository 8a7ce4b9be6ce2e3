package bigquery

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"time"

	bq "cloud.google.com/go/bigquery"
	"github.com/googleapis/gax-go/v2"
)

// tidyingTime bounds what is still done once a call's context has ended.
const tidyingTime = 10 * time.Second

// runJob runs a job to its end. start may be called again with the same ID, which the service accepts
// only once, so a lost answer cannot load the rows twice. A job that fails has changed nothing.
func (c *client) runJob(ctx context.Context, location string, start func(bq.JobIDConfig) (*bq.Job, error)) (job *bq.Job, err error) {
	err = c.retry(ctx, jobMayPass, func() error {
		id := bq.JobIDConfig{JobID: "fletch_" + rand.Text(), Location: location}
		err := c.retry(ctx, requestMayPass, func() (err error) {
			if job, err = start(id); hasStatus(err, http.StatusConflict) {
				if started, missing := c.api.JobFromIDLocation(ctx, id.JobID, location); !hasStatus(missing, http.StatusNotFound) {
					job, err = started, missing
				}
			}
			return err
		})
		if err != nil && ctx.Err() == nil && !requestMayPass(err) {
			return err
		} else if err == nil {
			err = c.await(ctx, job)
		}
		if _, ended := errors.AsType[jobError](err); err != nil && !ended {
			return c.abandon(ctx, id, err)
		}
		return err
	})
	return job, err
}

// await polls for itself, because [bq.Job.Wait] takes a query that was throttled for a throttled poll, and never returns.
func (c *client) await(ctx context.Context, job *bq.Job) (err error) {
	backoff := gax.Backoff{Initial: c.pause, Max: 5 * time.Second, Multiplier: 1.3}
	status := job.LastStatus()
	for status == nil || !status.Done() {
		if err = gax.Sleep(ctx, backoff.Pause()); err == nil {
			err = c.retry(ctx, requestMayPass, func() (err error) { status, err = job.Status(ctx); return err })
		}
		if err != nil {
			return err
		}
	}
	if failure, ok := errors.AsType[*bq.Error](status.Err()); ok {
		return jobError{job.ID(), failure}
	}
	return nil
}

// abandon asks a job whose fate is unknown to stop, if it was started at all.
func (c *client) abandon(ctx context.Context, id bq.JobIDConfig, cause error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyingTime)
	defer cancel()
	job, err := c.api.JobFromIDLocation(ctx, id.JobID, id.Location)
	if hasStatus(err, http.StatusNotFound) {
		return cause
	} else if err == nil {
		_ = job.Cancel(ctx) // Even if it is heard, it may come too late.
	}
	return fmt.Errorf("gave up on job %s, which may yet finish: %w", id.JobID, cause)
}

type jobError struct {
	id      string
	failure *bq.Error
}

func (e jobError) Error() string { return fmt.Sprintf("job %s failed: %s", e.id, e.failure.Message) }
func (e jobError) Unwrap() error { return e.failure }

func (c *client) query(ctx context.Context, location, statement string, values []bq.QueryParameter) (*bq.Job, error) {
	return c.runJob(ctx, location, func(id bq.JobIDConfig) (*bq.Job, error) {
		q := c.api.Query(statement)
		q.JobIDConfig, q.Parameters = id, values
		return q.Run(ctx)
	})
}
