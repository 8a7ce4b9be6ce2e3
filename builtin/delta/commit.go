package delta

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/fletchio/fletch/codec"
)

// errInDoubt keeps the staged files, since the table may now need them.
var errInDoubt = errors.New("it is not known whether the commit took effect; look at the table before writing again")

const (
	mostAttempts = 500
	longestPause = 200 * time.Millisecond
)

// commit creates the next version's file. If another writer was first, it tries the version after,
// unless that writer has changed the definition or the files to be replaced.
func (w *write) commit(ctx context.Context) error {
	slices.SortFunc(w.staged.files, func(a, b *add) int { return cmp.Compare(a.Path, b.Path) })
	replaced, err := w.replaced()
	if err != nil {
		return err
	}
	for attempt := 1; ; attempt++ {
		content, err := w.compose(replaced)
		if err = cmp.Or(err, context.Cause(ctx)); err != nil {
			return err
		}
		if won, err := w.attempt(ctx, content); won || err != nil {
			return err
		}
		if attempt == mostAttempts {
			return codec.Errorf(codec.ErrExists, "other writers were first to commit %d times in a row", attempt)
		}
		select {
		case <-time.After(rand.N(min(time.Duration(attempt)*5*time.Millisecond, longestPause))):
		case <-ctx.Done():
		}
		w.state.own = w.id
		if err := w.catchUp(ctx, w.state, newest); w.state.landed { // A request that was refused as a repeat got through after all.
			return nil
		} else if err != nil {
			return err
		} else if err := w.checkConflict(replaced); err != nil {
			return err
		}
	}
}

// attempt reports whether the next version is now this write's. A request can succeed and still
// report a failure, even that the file exists if it was sent twice, so any failure is looked into.
func (w *write) attempt(ctx context.Context, content []byte) (won bool, _ error) {
	path := commitPath(w.state.version + 1)
	upload, err := w.Storage.Create(ctx, w.uri(path), false)
	if errors.Is(err, codec.ErrExists) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer upload.Abort()
	if _, err := upload.Write(content); err != nil {
		return false, err
	}
	if failure := upload.Commit(); failure != nil {
		after, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTime)
		defer cancel()
		there, err := w.small(after, path, "", int64(len(content)))
		switch taken := err == nil || errors.Is(err, codec.ErrLimitExceeded); {
		case bytes.Equal(there, content):
		case taken, errors.Is(failure, codec.ErrExists) && errors.Is(err, codec.ErrNotFound): // S3 also refuses while another is under way.
			return false, nil
		default: // The request may yet arrive. This is no ErrExists, whatever the failure was.
			return false, fmt.Errorf("%s: %w; %w", path, cmp.Or(context.Cause(ctx), errors.New(failure.Error())), errInDoubt)
		}
	}
	w.follow(ctx, content)
	return true, nil
}

// follow does what comes after a commit. The rows are in the table by now, and an error would
// invite writing them twice, so none is reported: the table reads the same without these files.
func (w *write) follow(ctx context.Context, content []byte) {
	if w.metadata != "" && w.put(ctx, metadataPath(w.state.version+1), true, []byte(w.metadata)) != nil {
		return // A checkpoint would hide the commit's copy.
	}
	if w.state.replay(bytes.NewReader(content), w.Limits.SchemaSize) == nil && w.state.checkpointIsDue() {
		_ = w.writeCheckpoint(ctx, w.state)
	}
}

// checkConflict fails if the commits that the state has just taken in conflict with this one.
func (w *write) checkConflict(replaced []*add) error {
	before := cmp.Or(w.was, w.target)
	if err := w.admit(); err != nil {
		return err
	}
	conflict := func(what string) error {
		return codec.Errorf(codec.ErrExists, "another writer changed %s meanwhile, up to version %d; nothing was written", what, w.state.version)
	}
	if w.was != nil && !w.was.equal(before) {
		return conflict("the table's columns")
	}
	now, err := w.replaced()
	same := func(a, b *add) bool { return keyOf(a.Path, a.DeletionVector) == keyOf(b.Path, b.DeletionVector) }
	if err == nil && !slices.EqualFunc(now, replaced, same) {
		err = conflict("the rows to be overwritten")
	}
	return err
}

// replaced returns the table's files that the write removes.
func (w *write) replaced() (files []*add, err error) {
	if !w.overwrites() || w.was == nil {
		return nil, nil
	}
	chosen := w.within
	if w.req.Mode == codec.ModeOverwritePartitions {
		written := map[string]bool{}
		for _, file := range w.staged.files {
			name, err := w.target.partitionOf(file)
			if written[name] = true; err != nil {
				return nil, err
			}
		}
		chosen = func(file *add) (bool, error) {
			name, err := w.target.partitionOf(file)
			return written[name], err
		}
	}
	if files, err = chosen.among(w.state.live()); len(files) > 0 && strings.EqualFold(w.state.meta.Configuration["delta.appendOnly"], "true") {
		return nil, invalid("the table is appendOnly, so its rows cannot be overwritten")
	}
	return files, err
}

// compose returns the text of the commit.
func (w *write) compose(replaced []*add) ([]byte, error) {
	now := time.Now()
	mode := map[codec.Mode]string{codec.ModeError: "ErrorIfExists", codec.ModeIgnore: "Ignore", codec.ModeAppend: "Append"}[w.req.Mode]
	info, err := json.Marshal(commitInfo{
		Timestamp: now.UnixMilli(), Operation: "WRITE", Parameters: map[string]string{"mode": cmp.Or(mode, "Overwrite")},
		EngineInfo: "fletch", TxnID: w.id, Metadata: w.metadata,
	})
	if err != nil {
		return nil, err
	}
	entries := append([]entry{{CommitInfo: info}}, w.changes(now)...)
	for _, file := range replaced {
		entries = append(entries, entry{action: action{Remove: &remove{
			Path: file.Path, DeletionTimestamp: now.UnixMilli(), DataChange: true, ExtendedFileMetadata: true,
			PartitionValues: notNil(file.PartitionValues), Size: &file.Size, DeletionVector: file.DeletionVector,
		}}})
	}
	modified := now.UnixMilli() // Files are read in the order of their times, so new rows come last whatever the clock says.
	for _, file := range w.state.files {
		modified = max(modified, file.ModificationTime+1)
	}
	for _, file := range w.staged.files {
		file.ModificationTime = modified
		entries = append(entries, entry{action: action{Add: file}})
	}
	var content []byte
	for _, e := range entries {
		line, err := json.Marshal(e)
		if err != nil {
			return nil, err
		} else if int64(len(line)) >= w.Limits.SchemaSize { // It could not be read back.
			return nil, fmt.Errorf("the schema or its metadata is %w", codec.Exceeded("schema_size", w.Limits.SchemaSize))
		}
		content = append(append(content, line...), '\n')
	}
	return content, nil
}
