package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net"
	"path"
	"regexp"
	"strings"
	"time"

	"gocloud.dev/blob"
	"gocloud.dev/gcerrors"

	"github.com/fletchio/fletch/codec"
	"github.com/fletchio/fletch/internal/batches"
	"github.com/fletchio/fletch/internal/location"
)

// bucket is an object store.
type bucket struct {
	*blob.Bucket
	// exact says that times are the same, to the nanosecond, in a listing and in an object's attributes.
	exact bool
}

// signed matches a URL in an error, with its user and its query, where a password or a signature would be.
var signed = regexp.MustCompile(`(https?://)(?:[^\s"/]*@)?([^\s"?]*)(?:\?[^\s"]*)?`)

// ruled matches the lines that Azure draws in an error, and the response's body, which can quote the request.
var ruled = regexp.MustCompile(`(?s)-{20,}|<\?xml.*`)

// absent is false for a host that cannot be found, which azureblob takes for a missing file.
func absent(err error) bool {
	return gcerrors.Code(err) == gcerrors.NotFound && !errors.As(err, new(*net.DNSError))
}

// cloudError gives an error its kind. It keeps the text alone, because an SDK's error holds the request.
func cloudError(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case absent(err):
		return errNotFound
	default:
		text := ruled.ReplaceAllString(signed.ReplaceAllString(err.Error(), "$1$2"), "")
		return errors.New(strings.Join(strings.Fields(text), " "))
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
			case absent(err):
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
	if err := b.Delete(ctx, key); !absent(err) {
		return cloudError(ctx, err)
	}
	return nil
}

// mostCopied is the largest object that S3 copies in one request.
const mostCopied = 5 << 30

func (b bucket) move(ctx context.Context, from, to string) error {
	info, err := b.stat(ctx, from)
	if err != nil || from == to {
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
