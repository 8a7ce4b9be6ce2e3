package storage

import (
	"context"
	"io"
	"strings"

	"gocloud.dev/blob"
	"gocloud.dev/gcerrors"

	"github.com/fletchio/fletch/codec"
)

// partSize is one part of an upload. S3 takes 10,000 of them.
const partSize = 16 << 20

func (b bucket) create(ctx context.Context, key string, replace bool) (codec.Upload, error) {
	if key == "" || strings.HasSuffix(key, "/") {
		return nil, errFolder
	}
	if !replace { // This only spares an upload. A caller who may write and not read gets past it.
		if exists, _ := b.Exists(ctx, key); exists {
			return nil, errExists
		}
	}
	return &upload{ctx: ctx, bucket: b.Bucket, key: key, replace: replace}, nil
}

// upload holds a small object in memory, which spares it a whole part's buffer, and streams a large one.
type upload struct {
	ctx     context.Context
	bucket  *blob.Bucket
	key     string
	replace bool

	start  []byte
	writer *blob.Writer
	cancel context.CancelFunc
	done   bool
}

const mostHeld = 1 << 20

func (u *upload) begin(bufferSize int) (err error) {
	ctx, cancel := context.WithCancel(u.ctx)
	options := &blob.WriterOptions{ContentType: "application/octet-stream", IfNotExist: !u.replace, BufferSize: bufferSize, MaxConcurrency: 4}
	if u.writer, err = u.bucket.NewWriter(ctx, u.key, options); err != nil {
		cancel()
		return err
	}
	u.cancel = cancel
	_, err = u.writer.Write(u.start)
	u.start = nil
	return err
}

func (u *upload) Write(p []byte) (int, error) {
	if u.done {
		return 0, io.ErrClosedPipe
	}
	if u.writer == nil {
		if len(u.start)+len(p) <= mostHeld {
			u.start = append(u.start, p...)
			return len(p), nil
		}
		if err := u.begin(partSize); err != nil {
			return 0, u.explain(err)
		}
	}
	n, err := u.writer.Write(p)
	return n, u.explain(err)
}

func (u *upload) Commit() error {
	if u.done {
		return io.ErrClosedPipe
	}
	defer u.Abort()
	if u.writer == nil {
		if err := u.begin(0); err != nil {
			return u.explain(err)
		}
	}
	writer := u.writer
	u.writer = nil
	return u.explain(writer.Close())
}

func (u *upload) explain(err error) error {
	switch {
	case err == nil || u.ctx.Err() != nil:
	case absent(err):
		return codec.Errorf(codec.ErrNotFound, "no such bucket")
	case u.replace:
	case gcerrors.Code(err) == gcerrors.FailedPrecondition, gcerrors.Code(err) == gcerrors.AlreadyExists:
		return errExists
	}
	return cloudError(u.ctx, err)
}

func (u *upload) Abort() {
	if u.done, u.start = true, nil; u.cancel != nil {
		u.cancel()
	}
	if u.writer != nil {
		_ = u.writer.Close() // With its context ended, it writes nothing.
		u.writer = nil
	}
}
