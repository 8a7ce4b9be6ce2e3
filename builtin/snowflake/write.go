package snowflake

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	sf "github.com/snowflakedb/gosnowflake/v2"

	"github.com/fletchio/fletch/codec"
	"github.com/fletchio/fletch/internal/warehouse"
)

func (t *tables) WriteTable(ctx context.Context, host codec.Host, in array.RecordReader, req codec.TableWriteRequest) (string, error) {
	req.Settings = req.WithDefaults()
	at, err := parseURI(req.URI)
	switch {
	case err != nil:
		return "", err
	case at.isQuery():
		return "", codec.Errorf(codec.ErrInvalidArgument, "a query ID cannot be written to; name a table")
	case len(req.Where) > 0:
		return "", codec.Errorf(codec.ErrUnsupported, "a Snowflake table has no partition columns, so an overwrite takes no condition")
	}
	if err := warehouse.CheckWrite(req); err != nil {
		return "", err
	}
	s, err := t.config.login(ctx, at)
	if err != nil {
		return "", warehouse.Clean(err)
	}
	defer s.Close()
	w := &write{session: s, TableWriteRequest: req, host: host, fileSize: t.fileSize, scratch: "FLETCH_" + rand.Text()}
	if err := w.run(ctx, in); err != nil && (req.Mode != codec.ModeIgnore || !errors.Is(err, warehouse.ErrTaken)) {
		return "", warehouse.Clean(err)
	}
	return req.URI, nil
}

// write changes its table with one statement, the last, so a failure leaves the table as it was.
type write struct {
	*session
	codec.TableWriteRequest
	host     codec.Host
	fileSize int64
	// scratch names the temporary stage, its files and the temporary table.
	scratch string
}

func (w *write) run(ctx context.Context, in array.RecordReader) error {
	schema := quote(w.database) + "." + quote(w.schema)
	if err := w.exec(ctx, "USE SCHEMA "+schema); hasNumber(err, cannotUse) {
		return codec.Errorf(codec.ErrNotFound, "no schema %s: %w", schema, err)
	} else if err != nil {
		return err
	}
	if w.Mode == codec.ModeOverwrite {
		return w.create(ctx, in)
	}
	switch columns, err := w.describe(ctx); {
	case errors.Is(err, codec.ErrNotFound):
		return w.create(ctx, in)
	case err != nil:
		return err
	case w.Mode != codec.ModeAppend:
		return warehouse.ErrTaken
	default:
		if err := w.stage(ctx, in, columns); err != nil {
			return err
		}
		return w.copyInto(ctx, w.table())
	}
}

// create loads a temporary table, and makes the target from that.
func (w *write) create(ctx context.Context, in array.RecordReader) (err error) {
	columns, definitions := make([]column, in.Schema().NumFields()), make([]string, in.Schema().NumFields())
	for i, field := range in.Schema().Fields() {
		if columns[i], err = columnFor(field); err != nil {
			return err
		}
		definitions[i] = columns[i].definition()
	}
	if err := w.stage(ctx, in, columns); err != nil {
		return err
	}
	if err := w.exec(ctx, "CREATE TEMPORARY TABLE "+w.scratch+" ("+strings.Join(definitions, ", ")+")"); err != nil {
		return err
	}
	if err := w.copyInto(ctx, w.scratch); err != nil {
		return err
	}
	names := quoteAll(namesOf(columns))
	rows := " SELECT " + names + " FROM " + w.scratch
	if w.Mode == codec.ModeOverwrite {
		return w.exec(ctx, "CREATE OR REPLACE TABLE "+w.table()+" COPY GRANTS AS"+rows)
	}
	switch err := w.exec(ctx, "CREATE TABLE "+w.table()+" AS"+rows); {
	case !hasNumber(err, alreadyExists):
		return err
	case w.Mode == codec.ModeAppend: // Another writer has made the table since it was looked for.
		return w.exec(ctx, "INSERT INTO "+w.table()+" ("+names+")"+rows)
	default:
		return warehouse.ErrTaken
	}
}

// stage uploads the batches as files that fit the columns.
func (w *write) stage(ctx context.Context, in array.RecordReader, columns []column) error {
	fields, named := in.Schema().Fields(), make([]arrow.Field, len(columns))
	for i, c := range columns {
		named[i].Name = c.Name
	}
	places, err := warehouse.Places(fields, named)
	if err != nil {
		return err
	}
	for i, place := range places {
		if fields[i], err = columns[place].staged(fields[i]); err != nil {
			return err
		}
	}
	fitted, err := warehouse.Fit(ctx, w.Allocator, in, fields)
	if err != nil {
		return err
	}
	defer fitted.Release()
	if err := w.exec(ctx, "CREATE TEMPORARY STAGE "+w.scratch); err != nil {
		return err
	}
	files := 0
	return warehouse.Spool(ctx, w.host, fitted, w.Settings, min(w.fileSize, w.Limits.Spool/4), func(file *io.SectionReader) error {
		files++
		name := fmt.Sprintf("%s_%d.parquet", w.scratch, files)
		if err := w.UploadStreamWithConfig(ctx, "@"+w.scratch, name, file, sf.UploadStreamConfig{Compression: sf.CompressionNone, MaxBuffer: 16 << 20}); err != nil {
			return fmt.Errorf("staging a file: %w", err)
		}
		return nil
	})
}

func (w *write) copyInto(ctx context.Context, table string) error {
	// The vectorized scanner reads lists and maps as such, and not as the groups that Parquet spells them with.
	return w.exec(ctx, "COPY INTO "+table+" FROM @"+w.scratch+
		" FILE_FORMAT = (TYPE = PARQUET USE_LOGICAL_TYPE = TRUE USE_VECTORIZED_SCANNER = TRUE BINARY_AS_TEXT = FALSE)"+
		" MATCH_BY_COLUMN_NAME = CASE_SENSITIVE ON_ERROR = ABORT_STATEMENT")
}
