package dataset

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"golang.org/x/sync/errgroup"

	"github.com/fletchio/fletch/codec"
	"github.com/fletchio/fletch/internal/batches"
	"github.com/fletchio/fletch/internal/conform"
	"github.com/fletchio/fletch/internal/location"
	"github.com/fletchio/fletch/internal/partition"
	"github.com/fletchio/fletch/internal/shard"
)

// folderWrite writes a folder. Its paths are relative to that.
type folderWrite struct {
	*Destination
	formatIsDefault bool
	// old is the data files that were there, and sidecars the hidden files that describe them.
	old      []codec.FileInfo
	sidecars map[string]bool
	existed  bool
}

func (w *folderWrite) uri(relative string) string { return location.Join(w.URI, relative) }

var shardName = regexp.MustCompile(`^(part-|data_|[0-9])`)

func (w *folderWrite) check(ctx context.Context) error {
	if w.Mode == codec.ModeOverwritePartitions && len(w.PartitionBy) == 0 {
		return invalid("the mode overwrite-partitions needs partition columns; give them with --partition-by")
	}
	if err := w.survey(ctx); err != nil || len(w.old) == 0 {
		return err
	}
	if w.Mode == codec.ModeError || w.Mode == codec.ModeIgnore {
		return w.taken("the folder has files in it")
	}
	for _, info := range w.old {
		extension, _ := extensionOf(info.Path)
		known := w.env.Codecs.Identify(w.env.query(codec.Decode, w.URI, ""), extension, nil) != nil
		if !known && info.Size > 0 && !shardName.MatchString(path.Base(info.Path)) && path.Base(info.Path) != w.flyteName() {
			return invalid("the folder holds %s, which does not look like a table's file; use another folder, or empty this one yourself", info.Path)
		}
	}
	if w.Mode == codec.ModeOverwrite {
		return nil
	}
	return w.checkJoin(ctx)
}

func (w *folderWrite) survey(ctx context.Context) error {
	_, err := w.env.Storage.Stat(ctx, w.URI)
	w.existed, w.sidecars = err == nil || errors.Is(err, location.ErrFolder), map[string]bool{}
	isDelta := false
	listing := location.Pruning(ctx, func(folder string) bool { return hidden(folder) && folder != deltaLog })
	for info, err := range w.env.Storage.List(listing, w.URI) {
		switch {
		case err != nil:
			return err
		case strings.HasPrefix(info.Path, deltaLog):
			isDelta = true
		case hidden(info.Path):
			w.sidecars[info.Path] = true
		default:
			w.old = append(w.old, info)
		}
	}
	if isDelta {
		return invalid("the folder is a Delta table, and cannot take %s files; use --to delta", w.Name())
	}
	return nil
}

// checkJoin checks that new files and old ones will read as one table.
func (w *folderWrite) checkJoin(ctx context.Context) error {
	first := w.firstOld()
	if first == nil {
		return nil
	}
	defer first.closeHandle()
	if keys, _ := partition.Parse(first.info.Path); !slices.Equal(keys, w.PartitionBy) {
		return invalid("%s is partitioned by %q, and the new files by %q; give the same with --partition-by", first.info.Path, keys, w.PartitionBy)
	}
	if first.choose(ctx, w.env, "") != nil || first.Format == w.Choice.Format {
		return nil // A format that cannot be told is the caller's word.
	}
	if !w.formatIsDefault {
		return invalid("%s is %s, and the new files would be %s", first.info.Path, first.Format, w.Choice.Format)
	}
	var err error
	if w.Choice, err = w.env.named(codec.Encode, w.URI, first.Name()); err == nil {
		w.settings, err = w.env.settings(codec.Encode, w.Choice)
	}
	return err
}

func (w *folderWrite) firstOld() *file {
	for _, info := range w.old {
		if info.Size > 0 {
			return &file{uri: w.uri(info.Path), info: info}
		}
	}
	return nil
}

// keepsTypes reports whether a file's schema can be read back as it was written, at little cost.
func (w *folderWrite) keepsTypes() bool {
	return !w.sandboxed() && len(w.Codec.Magic) > 0 && w.Codec.Decoder != nil
}

func (w *folderWrite) schemaOf(ctx context.Context, f *file) (*arrow.Schema, error) {
	reading := *w.env
	reading.Options = nil
	if err := f.choose(ctx, &reading, w.Choice.Format); err != nil {
		return nil, err
	}
	r, err := f.decode(ctx, &reading, codec.Selection{SchemaOnly: true}, 1)
	if err != nil {
		return nil, err
	}
	defer r.Release()
	return r.Schema(), nil
}

// checkSchema refuses rows that would leave the folder unreadable, where it can tell.
func (w *folderWrite) checkSchema(ctx context.Context, schema *arrow.Schema) error {
	first := w.firstOld()
	if first == nil || w.Mode == codec.ModeOverwrite || !w.keepsTypes() {
		return nil
	}
	old, err := w.schemaOf(ctx, first)
	if err != nil {
		return err
	}
	if _, c := conform.Merge(old.Fields(), schema.Fields()); c != nil {
		return invalid("the column %q is %s in %s and %s in the new rows, and no type holds both without loss", c.Old.Name, c.Old.Type, first.info.Path, c.New.Type)
	}
	return nil
}

func (w *folderWrite) suffix() string {
	extension := w.extension
	if extension == "" && len(w.Codec.Extensions) > 0 {
		extension = w.Codec.Extensions[0]
	} else if extension == "" && w.Choice.Format != "" {
		extension = "." + w.Choice.Format
	}
	return extension + string(w.Outer)
}

func (w *folderWrite) flyteName() string {
	switch {
	case w.Choice.Format == "csv":
		return "data" + w.suffix()
	case w.Choice.Format == "parquet" && w.Outer == "":
		return "00000"
	default:
		return "00000" + w.suffix()
	}
}

// shardName sorts after the names of all lower numbers.
func (w *folderWrite) shardName(number int, id string) string {
	if w.Mode == codec.ModeAppend {
		number += len(w.old)
	}
	if number > 99999 {
		return fmt.Sprintf("part-z%010d-%s%s", number, id, w.suffix())
	}
	return fmt.Sprintf("part-%05d-%s%s", number, id, w.suffix())
}

func (w *folderWrite) write(ctx context.Context, rows array.RecordReader) (err error) {
	schema, err := shard.SchemaOfFiles(rows.Schema(), w.PartitionBy)
	if err != nil {
		return err
	}
	if err := w.checkSchema(ctx, schema); err != nil {
		return err
	}
	id := newID()
	var published []string
	if w.sharded() {
		published, err = w.writeShards(ctx, rows, schema, id)
	} else {
		name := w.flyteName()
		if w.Mode == codec.ModeAppend && len(w.old) > 0 {
			name = w.shardName(0, id)
		}
		published, err = []string{name}, w.writeFile(ctx, w.uri(name), w.Mode == codec.ModeOverwrite, rows, w.settings)
	}
	ctx, cancel := lastStep(ctx)
	defer cancel()
	if err == nil {
		return w.retire(ctx, published)
	}
	if !w.existed {
		_ = w.env.Storage.Delete(ctx, w.uri("")) // It stays if it is not empty.
	}
	return err
}

func newID() string {
	random := make([]byte, 6)
	_, _ = rand.Read(random) // It cannot fail.
	return hex.EncodeToString(random)
}

// lastStep lets tidying up go on after a cancellation, which would else leave old and new files mixed.
func lastStep(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 10*time.Minute)
}

// writeShards stages every file under a hidden name, and then publishes them. If it fails, it leaves none.
func (w *folderWrite) writeShards(ctx context.Context, rows array.RecordReader, schema *arrow.Schema, id string) (published []string, err error) {
	var mu sync.Mutex
	staged := map[string]string{} // by final name
	settings := w.settings
	if len(w.PartitionBy) > 0 {
		settings.Threads = 1 // The partitions keep the threads busy.
	}
	store := func(ctx context.Context, f shard.File, rows array.RecordReader) error {
		temporary := fmt.Sprintf(".fletch-%s-%d.tmp", id, f.Number)
		mu.Lock()
		staged[f.Folder+w.shardName(f.Number, id)] = temporary
		mu.Unlock()
		return w.writeFile(ctx, w.uri(temporary), true, rows, settings)
	}
	err = shard.Write(ctx, rows, w.Layout, w.settings, store)
	if err == nil && len(staged) == 0 && (len(w.old) == 0 || w.Mode == codec.ModeOverwrite) { // One file keeps the schema.
		nulls := slices.Repeat([]partition.Value{{Null: true}}, len(w.PartitionBy))
		empty := batches.Empty(ctx, schema)
		defer empty.Release()
		err = store(ctx, shard.File{Folder: partition.Folder(w.PartitionBy, nulls)}, empty)
	}
	return w.publish(ctx, staged, id, err)
}

// publish gives staged files their names, unless the write has failed. If it fails, it leaves none.
func (w *folderWrite) publish(ctx context.Context, staged map[string]string, id string, err error) (published []string, _ error) {
	if err == nil {
		published = slices.Sorted(maps.Keys(staged))
		err = inParallel(published, func(name string) error { return w.env.Storage.Move(ctx, w.uri(staged[name]), w.uri(name)) })
	}
	if err != nil {
		ctx, cancel := lastStep(ctx)
		defer cancel()
		if left := w.remove(ctx, slices.AppendSeq(published, maps.Values(staged))); left != nil && len(published) > 0 {
			err = fmt.Errorf("%w; and new files, with %s in their names, could not be taken back: %s", err, id, left.Error())
		}
		return nil, err
	}
	w.removeFolders(ctx, slices.Collect(maps.Values(staged)))
	return published, nil
}

// retire deletes what the new files replace.
func (w *folderWrite) retire(ctx context.Context, published []string) error {
	fresh, folders := map[string]bool{}, map[string]bool{}
	for _, name := range published {
		fresh[name], folders[partitionOf(name)] = true, true
	}
	var stale []string
	for _, info := range w.old {
		if w.Mode == codec.ModeOverwrite || w.Mode == codec.ModeOverwritePartitions && folders[partitionOf(info.Path)] {
			folder, name := path.Split(info.Path)
			if checksum := folder + "." + name + ".crc"; w.sidecars[checksum] {
				stale = append(stale, checksum)
			}
			if !fresh[info.Path] {
				stale = append(stale, info.Path)
			}
		}
	}
	if w.sidecars["_metadata"] { // It lists the old row groups.
		stale = append(stale, "_metadata")
	}
	if w.sidecars["_common_metadata"] && w.Mode == codec.ModeOverwrite {
		stale = append(stale, "_common_metadata")
	}
	if err := w.remove(ctx, stale); err != nil {
		return fmt.Errorf("the new files are all there, but old ones remain beside them, so write again: %w", err)
	}
	return nil
}

// partitionOf spells a file's partition in one way, whichever tool escaped it.
func partitionOf(relative string) string { return partition.Folder(partition.Parse(relative)) }

// remove deletes files, trying each a few times, and then the folders that this leaves empty.
func (w *folderWrite) remove(ctx context.Context, names []string) error {
	err := inParallel(names, func(name string) (err error) {
		for range 3 {
			if err = w.env.Storage.Delete(ctx, w.uri(name)); err == nil {
				break
			}
		}
		return err
	})
	w.removeFolders(ctx, names)
	return err
}

// removeFolders deletes the local folders that held these files, if they are empty.
func (w *folderWrite) removeFolders(ctx context.Context, names []string) {
	folders := map[string]bool{}
	for _, name := range names {
		for folder := path.Dir(name); folder != "." && folder != "/" && location.Protocol(w.URI) == location.Local; folder = path.Dir(folder) {
			folders[folder+"/"] = true
		}
	}
	for _, folder := range slices.Backward(slices.Sorted(maps.Keys(folders))) {
		_ = w.env.Storage.Delete(ctx, w.uri(folder)) // It stays if it is not empty.
	}
}

func inParallel(names []string, do func(string) error) error {
	var group errgroup.Group
	group.SetLimit(16)
	for _, name := range names {
		group.Go(func() error { return do(name) })
	}
	return group.Wait()
}
