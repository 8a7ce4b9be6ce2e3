package delta

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"sync"

	"github.com/fletchio/fletch/codec"
	"github.com/fletchio/fletch/internal/fault"
	"github.com/fletchio/fletch/internal/location"
)

const (
	logFolder   = "_delta_log/"
	pointerPath = logFolder + "_last_checkpoint"
	// newest asks for the last version there is.
	newest = math.MaxInt64
)

func commitPath(version int64) string { return fmt.Sprintf("%s%020d.json", logFolder, version) }

// pointer is the content of _last_checkpoint. It is only a hint.
type pointer struct {
	Version int64    `json:"version"`
	Size    int64    `json:"size"`
	Parts   int      `json:"parts,omitzero"`
	V2      *sidecar `json:"v2Checkpoint,omitzero"`
}

func (p pointer) path(part int) string {
	switch {
	case p.V2 != nil:
		return logFolder + location.Base(p.V2.Path)
	case p.Parts > 0:
		return fmt.Sprintf("%s%020d.checkpoint.%010d.%010d.parquet", logFolder, p.Version, part+1, p.Parts)
	default:
		return fmt.Sprintf("%s%020d.checkpoint.parquet", logFolder, p.Version)
	}
}

// load returns the table at a version, or a snapshot of version -1 if there is no table.
//
// A listing takes as long as the log is, so it is only made when the pointer is of no use.
func (t *table) load(ctx context.Context, version int64, complete bool) (*snapshot, error) {
	s, err := t.fromPointer(ctx, version, complete)
	last := int64(-1)
	if s == nil && err == nil {
		s, last, err = t.fromListing(ctx, version, complete)
	}
	if err == nil {
		err = t.catchUp(ctx, s, version)
	}
	switch {
	case err != nil:
		return nil, err
	case s.version < min(last, version) && version != newest:
		return nil, codec.Errorf(codec.ErrNotFound, "version %d can no longer be read: the log has lost %s", version, commitPath(s.version+1))
	case s.version < min(last, version):
		return nil, errGap(s.version + 1)
	case s.version >= 0 && s.version < version && version != newest:
		return nil, codec.Errorf(codec.ErrNotFound, "there is no version %d; the newest is %d", version, s.version)
	case s.version >= 0 && (s.protocol == nil || s.meta == nil):
		return nil, badData("the log has no protocol or no metaData up to version %d", s.version)
	}
	return s, nil
}

func errGap(version int64) error {
	return badData("%s is missing, and later versions are there", commitPath(version))
}

// fromPointer returns no snapshot if the pointer is missing, broken, too new, or so stale that its version is gone.
func (t *table) fromPointer(ctx context.Context, version int64, complete bool) (s *snapshot, err error) {
	var p pointer
	content, err := t.small(ctx, pointerPath, "schema_size", t.Limits.SchemaSize)
	if err == nil && json.Unmarshal(content, &p) == nil && p.Version <= version {
		if _, err = t.Storage.Stat(ctx, t.uri(commitPath(p.Version))); err == nil {
			s, err = t.readCheckpoint(ctx, p, complete)
		}
	}
	if errors.Is(err, codec.ErrNotFound) {
		return nil, nil
	}
	return s, err
}

var logName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\d{20})\.(?:json|(checkpoint)\.(?:parquet|\d{10}\.(\d{10})\.parquet|([0-9a-fA-F-]{36})\.(?:json|parquet)))$`)
})

// fromListing starts at the best checkpoint that has all its parts. It also returns the last version listed.
func (t *table) fromListing(ctx context.Context, version int64, complete bool) (*snapshot, int64, error) {
	best, last, parts := pointer{Version: -1}, int64(-1), map[pointer]int{}
	for info, err := range t.Storage.List(location.Pruning(ctx, func(string) bool { return true }), t.uri(logFolder)) {
		if err != nil {
			return nil, 0, err
		}
		name := logName().FindStringSubmatch(info.Path)
		if name == nil {
			continue
		}
		var p pointer
		if p.Version, err = strconv.ParseInt(name[1], 10, 64); err != nil {
			return nil, 0, badData("%s%s: the version is too large", logFolder, info.Path)
		}
		if last = max(last, p.Version); name[2] == "" || p.Version > version || info.Size == 0 {
			continue
		}
		if p.Parts, _ = strconv.Atoi(name[3]); name[4] != "" {
			p.V2 = &sidecar{info.Path}
		}
		if parts[p]++; parts[p] >= p.Parts && p.Version > best.Version {
			best = p
		}
	}
	if best.Version < 0 {
		return t.newSnapshot(complete), last, nil
	}
	s, err := t.readCheckpoint(ctx, best, complete)
	return s, last, needed(err)
}

const (
	leastAtOnce, mostAtOnce = 2, 32
	// A commit up to this size is fetched beside others. A larger one is streamed in its turn.
	smallCommit = 256 << 10
)

// catchUp applies the commits after s, up to a version or the end of the log.
// It looks for several at once, which also shows whether the end is a gap.
func (t *table) catchUp(ctx context.Context, s *snapshot, version int64) error {
	exists := int64(-1) // the last version seen beyond a missing one
	for width := int64(leastAtOnce); s.version < version; width = min(2*width, mostAtOnce) {
		first, ended := s.version+1, false
		last := first + min(width-1, version-first)
		for i, c := range t.fetchCommits(ctx, first, last-first+1) {
			switch missing := errors.Is(c.err, codec.ErrNotFound); {
			case missing && first+int64(i) < exists && !ended:
				return errGap(s.version + 1)
			case missing:
				ended = true
			case c.err != nil:
				return c.err
			case ended: // Either there is a gap, or both were committed just now.
				exists = first + int64(i)
			default:
				if err := t.replay(ctx, s, c.content); err != nil {
					return err
				}
			}
		}
		if lookedBeyond := last > s.version+1 || last == version; ended && lookedBeyond && exists <= s.version {
			break
		}
	}
	return nil
}

type fetched struct {
	content []byte // nil if it is large
	err     error
}

func (t *table) fetchCommits(ctx context.Context, first, n int64) []fetched {
	commits := make([]fetched, n)
	var requests sync.WaitGroup
	for i := range commits {
		requests.Go(func() {
			c := &commits[i]
			defer fault.Recover(&c.err, codec.ErrCodecFault)
			if c.content, c.err = t.small(ctx, commitPath(first+int64(i)), "", smallCommit); len(c.content) > smallCommit {
				*c = fetched{}
			}
		})
	}
	requests.Wait()
	return commits
}

func (t *table) replay(ctx context.Context, s *snapshot, content []byte) error {
	path := commitPath(s.version + 1)
	var in io.Reader = bytes.NewReader(content)
	if content == nil {
		file, err := t.Storage.Open(ctx, t.uri(path))
		if err != nil {
			return needed(err)
		}
		defer func() { _ = file.Close() }()
		in = file
	}
	return fault.At(path, s.replay(in, t.Limits.SchemaSize))
}
