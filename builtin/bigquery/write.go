package bigquery

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"time"

	bq "cloud.google.com/go/bigquery"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/fletchio/fletch/codec"
	"github.com/fletchio/fletch/internal/warehouse"
)

func (t *tables) WriteTable(ctx context.Context, host codec.Host, in array.RecordReader, req codec.TableWriteRequest) (string, error) {
	req.Settings = req.WithDefaults()
	if err := warehouse.CheckWrite(req); err != nil {
		return "", err
	}
	c, err := t.connect(ctx, host, req.URI)
	if err == nil {
		err = (&write{client: c, TableWriteRequest: req}).run(ctx, host, in)
	}
	if err != nil && (req.Mode != codec.ModeIgnore || !errors.Is(err, warehouse.ErrTaken)) {
		return "", warehouse.Clean(err)
	}
	return req.URI, nil
}

// write changes its table with one job, the last, so a failure leaves the table as it was.
type write struct {
	*client
	codec.TableWriteRequest
	// old is nil if the table is missing.
	old *bq.TableMetadata
	// columns are those that the rows have, as the table defines them.
	columns bq.Schema
	// where is nil unless only some rows are replaced.
	where    *predicate
	location string
}

func (w *write) run(ctx context.Context, host codec.Host, in array.RecordReader) (err error) {
	if w.old, err = w.describe(ctx); err != nil && !errors.Is(err, codec.ErrNotFound) {
		return err
	} else if w.old != nil && w.Mode != codec.ModeOverwrite && w.Mode != codec.ModeAppend {
		return warehouse.ErrTaken
	}
	rows, err := w.fit(ctx, in)
	if err != nil {
		return err
	}
	defer rows.Release()
	return warehouse.Spool(ctx, host, rows, w.Settings, math.MaxInt64, func(file *io.SectionReader) error { return w.commit(ctx, file) })
}

// fit settles the columns and the predicate, and returns the rows to load.
func (w *write) fit(ctx context.Context, in array.RecordReader) (_ array.RecordReader, err error) {
	var table bq.Schema
	if w.old != nil && len(w.old.Schema) > 0 && (w.Mode == codec.ModeAppend || len(w.Where) > 0) {
		table = w.old.Schema
	} else if table, err = columnsFor(in.Schema().Fields()); err != nil {
		return nil, err
	}
	places, err := warehouse.Places(in.Schema().Fields(), fieldsOf(table))
	if err != nil {
		return nil, err
	}
	for _, place := range places {
		w.columns = append(w.columns, table[place])
	}
	if len(w.Where) > 0 {
		if w.where, err = newPredicate(table, w.Where); err != nil {
			return nil, err
		}
	}
	rows, err := warehouse.Fit(ctx, w.Allocator, in, fieldsOf(w.columns))
	if err != nil || w.where == nil {
		return rows, err
	}
	return w.where.guard(ctx, rows)
}

func (w *write) commit(ctx context.Context, file *io.SectionReader) error {
	if err := w.locate(ctx); err != nil {
		return err
	}
	switch {
	case w.Mode == codec.ModeAppend:
		return w.load(ctx, w.address, bq.WriteAppend, file)
	case w.Mode == codec.ModeOverwrite && w.where == nil:
		return w.load(ctx, w.address, bq.WriteTruncate, file)
	case w.old != nil:
		return w.replace(ctx, file)
	}
	err := w.load(ctx, w.address, bq.WriteEmpty, file)
	// A duplicate means that another writer has filled the table since it was looked for.
	if failure, ok := errors.AsType[*bq.Error](err); (!ok || failure.Reason != "duplicate") && !hasStatus(err, http.StatusConflict) {
		return err
	} else if w.where != nil {
		return w.replace(ctx, file)
	}
	return warehouse.ErrTaken
}

// locate finds where the jobs must run, and makes the dataset if it is missing.
func (w *write) locate(ctx context.Context) error {
	if w.old != nil {
		w.location = w.old.Location
		return nil
	}
	dataset := w.api.DatasetInProject(w.project, w.dataset)
	meta, err := dataset.Metadata(ctx)
	if hasStatus(err, http.StatusNotFound) {
		err = w.retry(ctx, requestMayPass, func() error { return dataset.Create(ctx, &bq.DatasetMetadata{Location: w.config.Location}) })
		if err != nil && !hasStatus(err, http.StatusConflict) {
			return fmt.Errorf("creating the dataset: %w", err)
		}
		meta, err = dataset.Metadata(ctx)
	}
	if err != nil {
		return fmt.Errorf("looking up the dataset: %w", err)
	}
	w.location = meta.Location
	return nil
}

func (w *write) load(ctx context.Context, to address, disposition bq.TableWriteDisposition, file *io.SectionReader) error {
	_, err := w.runJob(ctx, w.location, func(id bq.JobIDConfig) (*bq.Job, error) {
		source := bq.NewReaderSource(io.NewSectionReader(file, 0, file.Size()))
		source.SourceFormat, source.Schema, source.ParquetOptions = bq.Parquet, w.columns, &bq.ParquetOptions{EnableListInference: true}
		loader := w.handle(to).LoaderFrom(source)
		loader.JobIDConfig, loader.CreateDisposition, loader.WriteDisposition = id, bq.CreateIfNeeded, disposition
		loader.DecimalTargetTypes = []bq.DecimalTargetType{bq.NumericTargetType, bq.BigNumericTargetType}
		return loader.Run(ctx)
	})
	return err
}

// replace loads a scratch table, and then deletes and inserts in one statement.
func (w *write) replace(ctx context.Context, file *io.SectionReader) error {
	scratch := address{w.project, w.dataset, "fletch_scratch_" + rand.Text()}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyingTime)
		defer cancel()
		_ = w.handle(scratch).Delete(ctx) // If it stays, it expires.
	}()
	err := w.retry(ctx, requestMayPass, func() error {
		return w.handle(scratch).Create(ctx, &bq.TableMetadata{Schema: w.columns, ExpirationTime: time.Now().Add(24 * time.Hour)})
	})
	if err != nil && !hasStatus(err, http.StatusConflict) {
		return fmt.Errorf("creating a scratch table: %w", err)
	}
	if err := w.load(ctx, scratch, bq.WriteAppend, file); err != nil {
		return err
	}
	names := namesOf(w.columns)
	_, err = w.query(ctx, w.location, "MERGE "+w.sql()+" AS t USING "+scratch.sql()+" AS s ON FALSE"+
		" WHEN NOT MATCHED BY SOURCE AND "+w.where.text+" THEN DELETE"+
		" WHEN NOT MATCHED THEN INSERT ("+quoteAll("", names)+") VALUES ("+quoteAll("s.", names)+")", w.where.values)
	return err
}
