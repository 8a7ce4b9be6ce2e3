package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"path"
	"regexp"
	"strings"
	"time"

	"gocloud.dev/blob"
	"gocloud.dev/gcerrors"

	"github.com/fletchio/fletch/codec"
	"github.com/fletchio/fletch/internal/location"
	"github.com/fletchio/fletch/internal/batches"
)

// bucket is an object store.
type bucket struct {
	*blob.Bucket
	// exact says that times are the same, to the nanosecond, in a listing and in an object's attributes.
	exact bool
}

// signed matches the query of a URL in an error, where a signature or token would be.
var signed = regexp.MustCompile(`(https?://[^\s"?]*)\?[^\s"]*`)

// cloudError gives an error its kind. It keeps the text alone, because an SDK's error holds the request.
func cloudError(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case gcerrors.Code(err) == gcerrors.NotFound:
		return errNotFound
	default:
		return errors.New(strings.Join(strings.Fields(signed.ReplaceAllString(err.Error(), "$1")), " "))
	}
}

func (b bucket) describe(name string, size int64, modified time.Time, md5 []byte) codec.FileInfo {
	stamp := modified.Unix()
	if b.exact {
		stamp = modified.UnixNano()
	}
	return codec.FileInfo{Path: name, Size: size, Modified: modified, Version: fmt.Sprintf("%d%x", stamp, md5)}
}

func (b bucket) stat(ctx context.Context, key string) (codec.FileInfo, error) {
	if key == "" || strings.HasSuffix(key, "/") {
		return codec.FileInfo{}, location.ErrFolder
	}
	attributes, err := b.Attributes(ctx, key)
	if err != nil {
		return codec.FileInfo{}, cloudError(ctx, err)
	}
	if attributes.Metadata["hdi_isfolder"] == "true" { // Azure's hierarchical namespace
		return codec.FileInfo{}, location.ErrFolder
	}
	return b.describe(path.Base(key), attributes.Size, attributes.ModTime, attributes.MD5), nil
}

func (b bucket) open(ctx context.Context, key string) (codec.File, error) {
	info, err := b.stat(ctx, key)
	if err != nil {
		return nil, err
	}
	return newObject(ctx, b.Bucket, key, info), nil
}

func (b bucket) list(ctx context.Context, key string) iter.Seq2[codec.FileInfo, error] {
	if key != "" && !strings.HasSuffix(key, "/") {
		key += "/"
	}
	return func(yield func(codec.FileInfo, error) bool) {
		for objects := b.List(&blob.ListOptions{Prefix: key}); ; {
			object, err := objects.Next(ctx)
			switch {
			case batches.IsEnd(err):
				return
			case gcerrors.Code(err) == gcerrors.NotFound:
				yield(codec.FileInfo{}, codec.Errorf(codec.ErrNotFound, "no such bucket"))
				return
			case err != nil:
				yield(codec.FileInfo{}, cloudError(ctx, err))
				return
			case strings.HasSuffix(object.Key, "/"): // a folder's marker
			case !yield(b.describe(object.Key[len(key):], object.Size, object.ModTime, object.MD5), nil):
				return
			}
		}
	}
}

func (b bucket) remove(ctx context.Context, key string) error {
	if key == "" || strings.HasSuffix(key, "/") {
		return nil
	}
	if err := b.Delete(ctx, key); gcerrors.Code(err) != gcerrors.NotFound {
		return cloudError(ctx, err)
	}
	return nil
}

// mostCopied is the largest object that S3 copies in one request.
const mostCopied = 5 << 30

func (b bucket) move(ctx context.Context, from, to string) error {
	info, err := b.stat(ctx, from)
	if err != nil {
		return err
	}
	if info.Size <= mostCopied {
		err = cloudError(ctx, b.Copy(ctx, to, from, nil))
	} else {
		err = b.relay(ctx, from, to, info)
	}
	if err != nil {
		return err
	}
	return b.remove(ctx, from)
}

func (b bucket) relay(ctx context.Context, from, to string, info codec.FileInfo) error {
	source := newObject(ctx, b.Bucket, from, info)
	defer func() { _ = source.Close() }()
	target, err := b.create(ctx, to, true)
	if err != nil {
		return err
	}
	defer target.Abort()
	if _, err := io.Copy(target, source); err != nil {
		return err
	}
	return target.Commit()
}

// partSize is one part of an upload. S3 takes 10,000 of them.
const partSize = 16 << 20

func (b bucket) create(ctx context.Context, key string, replace bool) (codec.Upload, error) {
	if key == "" || strings.HasSuffix(key, "/") {
		return nil, codec.Errorf(codec.ErrInvalidArgument, "it is a folder, not a file")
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
	case gcerrors.Code(err) == gcerrors.NotFound:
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
