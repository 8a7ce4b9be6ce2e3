// Package parquet reads and writes Apache Parquet files.
package parquet

import (
	"context"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/fletchio/fletch/codec"
	"github.com/fletchio/fletch/internal/batches"
	"github.com/fletchio/fletch/internal/fault"
)

// Codec returns the codec of the format "parquet".
func Codec() codec.Codec {
	return codec.Codec{
		Name: "parquet", Description: "Apache Parquet files",
		Type: codec.TypeArrow, Protocol: codec.AnyStorage, Format: "parquet",
		Extensions: []string{".parquet", ".pq"}, Magic: []byte("PAR1"),
		Decoder: format{}, Encoder: format{},
	}
}

type format struct{}

func (format) Decode(ctx context.Context, in codec.Input, req codec.DecodeRequest) (_ array.RecordReader, err error) {
	defer fault.Recover(&err, codec.ErrBadData)
	settings := req.WithDefaults()
	size, err := in.Size()
	if err != nil {
		return nil, err
	}
	f, err := file.NewParquetReader(io.NewSectionReader(in, 0, size))
	if err != nil {
		return nil, fault.WithKind(codec.ErrBadData, err)
	}
	r, err := pqarrow.NewFileReader(f, pqarrow.ArrowReadProperties{BatchSize: int64(settings.BatchRows)}, settings.Allocator)
	if err != nil {
		return nil, fault.WithKind(codec.ErrBadData, err)
	}
	records, err := r.GetRecordReader(ctx, nil, nil)
	if err != nil {
		return nil, fault.WithKind(codec.ErrBadData, err)
	}
	var keys, values []string
	for _, pair := range f.MetaData().KeyValueMetadata() {
		if pair.Key != "ARROW:schema" && !slices.Contains(keys, pair.Key) {
			keys, values = append(keys, pair.Key), append(values, pair.GetValue())
		}
	}
	metadata := arrow.NewMetadata(keys, values)
	schema := arrow.NewSchema(records.Schema().Fields(), &metadata)
	return batches.NewReader(ctx, schema, func() (arrow.RecordBatch, error) {
		batch, err := batches.Take(records)
		if batches.IsEnd(err) {
			return nil, err
		} else if err != nil {
			return nil, fault.WithKind(codec.ErrBadData, err)
		}
		defer batch.Release()
		return array.NewRecordBatch(schema, batch.Columns(), batch.NumRows()), nil
	}, func(error) { records.Release() }), nil
}

func (format) Encode(ctx context.Context, out io.Writer, in array.RecordReader, _ codec.EncodeRequest) (err error) {
	defer fault.Recover(&err, codec.ErrUnsupported)
	properties := parquet.NewWriterProperties(parquet.WithCompression(compress.Codecs.Snappy), parquet.WithMaxRowGroupLength(1<<20))
	w, err := pqarrow.NewFileWriter(in.Schema(), struct{ io.Writer }{out}, properties, pqarrow.NewArrowWriterProperties(pqarrow.WithStoreSchema()))
	if err != nil {
		return fault.WithKind(codec.ErrUnsupported, err)
	}
	if err := batches.Each(ctx, in, w.WriteBuffered); err != nil {
		return err
	}
	return w.Close()
}
