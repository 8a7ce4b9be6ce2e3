package delta

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/fletchio/fletch/codec"
	"github.com/fletchio/fletch/internal/arrays"
	"github.com/fletchio/fletch/internal/batches"
	"github.com/fletchio/fletch/internal/fault"
)

// readCheckpoint fails with [codec.ErrNotFound] if a part or a sidecar is missing.
func (t *table) readCheckpoint(ctx context.Context, p pointer, complete bool) (*snapshot, error) {
	if !complete {
		return t.readColumns(ctx, p, false)
	}
	s, err := t.readColumns(ctx, p, true, "txn", "domainMetadata", "remove")
	if !errors.Is(err, codec.ErrBadData) {
		return s, err
	}
	// deltalake writes a removal from a null partition as invalid Parquet. Only the next checkpoint needs removals.
	if s, err = t.readColumns(ctx, p, true, "txn", "domainMetadata"); err != nil {
		return nil, err
	}
	info, err := t.Storage.Stat(ctx, t.uri(p.path(0)))
	s.unread = &remove{DeletionTimestamp: info.Modified.UnixMilli()}
	return s, err
}

func (t *table) readColumns(ctx context.Context, p pointer, complete bool, columns ...string) (*snapshot, error) {
	s := t.newSnapshot(complete)
	s.version, columns = p.Version, append(columns, "add", "metaData", "protocol", "sidecar")
	sidecars := map[string]bool{}
	for part := range max(1, p.Parts) {
		err := t.eachOfCheckpoint(ctx, t.uri(p.path(part)), columns, func(e entry) error {
			if e.Sidecar != nil {
				sidecars[e.Sidecar.Path], s.held = true, s.held+overhead+int64(len(e.Sidecar.Path))
			}
			return s.apply(e.action)
		})
		if err != nil {
			return nil, err
		}
	}
	for _, reference := range slices.Sorted(maps.Keys(sidecars)) {
		uri, err := t.resolve(logFolder+"_sidecars/", reference)
		if err == nil {
			err = t.eachOfCheckpoint(ctx, uri, columns, func(e entry) error { return s.apply(e.action) })
		}
		if err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (t *table) eachOfCheckpoint(ctx context.Context, uri string, columns []string, use func(entry) error) error {
	if strings.HasSuffix(uri, ".json") {
		file, err := t.Storage.Open(ctx, uri)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		return fault.At(t.name(uri), eachEntry(file, t.Limits.SchemaSize, use))
	}
	r, err := t.decode(ctx, uri, codec.DecodeRequest{Selection: codec.Selection{Columns: columns}}, t.Threads)
	if err != nil {
		return err
	}
	defer r.Release()
	schema := arrays.PlainSchema(r.Schema())
	return batches.Each(ctx, r, func(batch arrow.RecordBatch) error {
		batch = arrays.PlainBatch(t.Allocator, batch, schema)
		defer batch.Release()
		rows := array.RecordToStructArray(batch)
		defer rows.Release()
		load, err := loaderOf(reflect.TypeFor[entry](), rows)
		for row := 0; err == nil && row < rows.Len(); row++ {
			var e entry
			load(row, reflect.ValueOf(&e).Elem())
			err = use(e)
		}
		return fault.At(t.name(uri), err)
	})
}

// checkpointIsDue is false for a table that wants its statistics in typed columns, which are not written,
// and for as long as a checkpoint would lose removals.
func (s *snapshot) checkpointIsDue() bool {
	const usualInterval = 10
	settings := s.meta.Configuration
	interval, _ := strconv.ParseInt(settings["delta.checkpointInterval"], 10, 64)
	return s.version > 0 && s.version%cmp.Or(max(0, interval), usualInterval) == 0 &&
		!strings.EqualFold(settings["delta.checkpoint.writeStatsAsJson"], "false") && (s.unread == nil || !s.keeps(s.unread))
}

// keeps reports whether vacuuming may still need a removal: for a week, or for good if the table has its own term.
func (s *snapshot) keeps(r *remove) bool {
	return time.Since(time.UnixMilli(r.DeletionTimestamp)) < 7*24*time.Hour || s.meta.Configuration["delta.deletedFileRetentionDuration"] != ""
}

// actions returns the whole state.
func (s *snapshot) actions() []action {
	all := []action{{Protocol: s.protocol}, {MetaData: s.meta}}
	for _, x := range s.txns {
		all = append(all, action{Txn: x})
	}
	for _, d := range s.domains {
		if !d.Removed {
			all = append(all, action{DomainMetadata: d})
		}
	}
	for _, file := range s.live() {
		file.DataChange = false
		all = append(all, action{Add: file})
	}
	for _, r := range s.removed {
		if s.keeps(r) {
			all = append(all, action{Remove: r})
		}
	}
	return all
}

func (t *table) writeCheckpoint(ctx context.Context, s *snapshot) (err error) {
	defer fault.Recover(&err, codec.ErrCodecFault)
	const batchRows = 4096
	left, dt := s.actions(), typeOf(reflect.TypeFor[action]()).(*arrow.StructType)
	p, schema := pointer{Version: s.version, Size: int64(len(left))}, arrow.NewSchema(dt.Fields(), nil)
	builder := array.NewStructBuilder(t.Allocator, dt)
	defer builder.Release()
	store := storerOf(reflect.TypeFor[action](), builder)
	rows := batches.NewReader(ctx, schema, func() (arrow.RecordBatch, error) {
		if len(left) == 0 {
			return nil, io.EOF
		}
		for ; len(left) > 0 && builder.Len() < batchRows; left = left[1:] {
			store(reflect.ValueOf(left[0]))
		}
		built := builder.NewStructArray()
		defer built.Release()
		return array.RecordFromStructArray(built, schema), nil
	}, nil)
	defer rows.Release()
	if _, err := t.encode(ctx, p.path(0), rows); err != nil {
		return err
	}
	content, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return t.put(ctx, pointerPath, true, content)
}
