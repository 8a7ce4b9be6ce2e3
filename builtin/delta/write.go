package delta

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/google/uuid"

	"github.com/fletchio/fletch/codec"
	"github.com/fletchio/fletch/internal/arrays"
	"github.com/fletchio/fletch/internal/fault"
	"github.com/fletchio/fletch/internal/shard"
)

// write is one transaction.
type write struct {
	*table
	req codec.TableWriteRequest
	// id names its files and its commit.
	id       string
	metadata string

	// state follows the log. was is its definition, or nil while there is no table.
	state *snapshot
	was   *definition
	// target is the definition that the new files have, and schema its text if it replaces the table's.
	target *definition
	schema string
	within filter

	staged staging
}

var errIgnored = errors.New("the table exists, and the mode ignores that")

func (format) WriteTable(ctx context.Context, host codec.Host, in array.RecordReader, req codec.TableWriteRequest) (string, error) {
	req.Mode = cmp.Or(req.Mode, codec.ModeError)
	w := &write{table: newTable(host, req.URI, req.Settings), req: req, id: uuid.NewString()}
	err := w.run(ctx, in)
	if err != nil && !errors.Is(err, errInDoubt) {
		w.discard(ctx)
	}
	if err != nil && !errors.Is(err, errIgnored) {
		return "", err
	}
	return req.URI, nil
}

func (w *write) run(ctx context.Context, in array.RecordReader) (err error) {
	defer fault.Recover(&err, codec.ErrCodecFault)
	if err := w.checkRequest(); err != nil {
		return err
	}
	if w.metadata, err = metadataOf(in.Schema()); err != nil {
		return err
	}
	if w.state, err = w.load(ctx, newest, true); err != nil {
		return err
	}
	if err := w.admit(); err != nil {
		return err
	}
	if err := w.chooseTarget(variable(arrays.PlainSchema(in.Schema()).Fields())); err != nil {
		return err
	}
	if w.within, err = w.target.filter(w.req.Where); err != nil {
		return err
	}
	if err := w.stage(ctx, in); err != nil {
		return err
	}
	return w.commit(ctx)
}

func (w *write) overwrites() bool {
	return w.req.Mode == codec.ModeOverwrite || w.req.Mode == codec.ModeOverwritePartitions
}

func (w *write) checkRequest() error {
	switch mode := w.req.Mode; {
	case !w.overwrites() && mode != codec.ModeAppend && mode != codec.ModeError && mode != codec.ModeIgnore:
		return invalid("%q is not a mode", mode)
	case len(w.req.Where) > 0 && mode != codec.ModeOverwrite:
		return invalid("conditions on a write need the mode overwrite")
	case w.Options.Bool(schemaOption) && mode == codec.ModeAppend:
		return invalid("option %s needs a mode that overwrites", schemaOption)
	case w.Options.Int(rowsOption) < 0:
		return invalid("option %s is negative", rowsOption)
	}
	return nil
}

// admit checks that the mode and the table's features allow a write to the table as it now is.
func (w *write) admit() (err error) {
	switch {
	case w.state.version < 0:
		return nil
	case w.req.Mode == codec.ModeIgnore:
		return errIgnored
	case w.req.Mode == codec.ModeError:
		return codec.Errorf(codec.ErrExists, "the table exists; use --mode append or --mode overwrite, or the Mode option in Go")
	case w.state.protocol == nil || w.state.meta == nil:
		return badData("the log has no protocol or no metaData up to version %d", w.state.version)
	}
	if w.was, err = w.state.define(w.Limits); err != nil {
		return err
	}
	return w.state.checkWritable(w.was)
}

const schemaHint = "to change the table's definition, overwrite with the option " + schemaOption + "=true"

func (w *write) chooseTarget(fields []arrow.Field) (err error) {
	by := w.req.PartitionBy
	if w.was != nil && !w.Options.Bool(schemaOption) {
		if w.target = w.was; len(by) > 0 && !slices.Equal(by, namesOf(w.was.keys)) {
			return invalid("the table's partition columns are %q, and not %q; %s", namesOf(w.was.keys), by, schemaHint)
		}
		return checkFit(fields, w.was.columns, "")
	}
	partial := w.was != nil && (len(w.req.Where) > 0 || w.req.Mode == codec.ModeOverwritePartitions)
	if partial && len(by) == 0 {
		by = namesOf(w.was.keys)
	}
	if _, err := shard.SchemaOfFiles(arrow.NewSchema(fields, nil), by); err != nil {
		return err
	}
	if w.schema, err = schemaString(fields); err != nil {
		return err
	}
	if w.target, err = parseDefinition(w.schema, by, "", w.Limits); err != nil {
		return err
	}
	switch {
	case w.was != nil && w.was.mapping != "":
		return unsupported("option %s is not implemented for a table with the feature %s", schemaOption, featureMapping)
	case partial && !w.target.extends(w.was):
		return invalid("other partitions keep their files, so %s can only add columns that may be null; overwrite the whole table", schemaOption)
	}
	return nil
}

// changes returns the actions that give the table the target's definition, if it has another.
func (w *write) changes(now time.Time) (actions []entry) {
	if w.was != nil && w.was.equal(w.target) {
		return nil
	}
	meta := metaData{ID: uuid.NewString(), Format: fileFormat{Provider: "parquet"}, CreatedTime: now.UnixMilli()}
	needs := &protocol{MinReaderVersion: 1, MinWriterVersion: 2}
	if w.was != nil {
		meta, needs = *w.state.meta, w.state.protocol
	}
	meta.SchemaString, meta.PartitionColumns = w.schema, namesOf(w.target.keys)
	meta.Configuration, meta.Format.Options = notNil(meta.Configuration), notNil(meta.Format.Options)
	if hasWallClock(w.target.columns) {
		needs = needs.withNTZ()
	}
	if needs != w.state.protocol {
		actions = append(actions, entry{action: action{Protocol: needs}})
	}
	return append(actions, entry{action: action{MetaData: &meta}})
}

// notNil is for a map that JSON must show as {}.
func notNil[V any](m map[string]V) map[string]V {
	copied := map[string]V{}
	maps.Copy(copied, m)
	return copied
}
