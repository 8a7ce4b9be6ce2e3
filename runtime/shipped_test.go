package runtime_test

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/fletchio/fletch/codec"
	"github.com/fletchio/fletch/internal/batches"
	"github.com/fletchio/fletch/internal/budget"
	"github.com/fletchio/fletch/internal/input"
)

func TestShippedCodecsReadWhatPeersWrote(t *testing.T) {
	onEachEngine(t, func(t *testing.T, s sandbox) {
		for name, file := range map[string][]byte{"avro": sample("people.avro"), "xport": sample("people.xpt")} {
			want := peopleRows
			if name == "xport" { // SAS has no null text.
				want = strings.Replace(want, `"name":null`, `"name":""`, 1)
			}
			pipe := input.NewPipe(iotest.OneByteReader(bytes.NewReader(file)), 1<<20)
			defer pipe.Close()
			for _, in := range []codec.Input{fileOf(t.Context(), file), pipe.Open(t.Context())} {
				got, err := decode(t.Context(), s.shipped(name), in, codec.DecodeRequest{Settings: codec.Settings{Allocator: checked(t)}})
				if err != nil || got != want {
					t.Errorf("%s: got %s, %v", name, got, err)
				}
			}
			if _, err := decode(t.Context(), s.shipped(name), fileOf(t.Context(), file[:len(file)-70]), codec.DecodeRequest{}); !errors.Is(err, codec.ErrBadData) {
				t.Errorf("%s, cut short: got %v", name, err)
			}
		}
	})
}

func TestShippedCodecsReadWhatTheyWrite(t *testing.T) {
	layout := codec.Options{"layout": "id:1-4:int,name:5-10"}
	onEachEngine(t, func(t *testing.T, s sandbox) {
		for _, c := range []struct {
			name        string
			write, read codec.Options
		}{
			{"avro", codec.Options{"compression": "null"}, nil},
			{"avro", codec.Options{"compression": "deflate"}, nil},
			{"avro", codec.Options{"compression": "snappy"}, nil},
			{"avro", codec.Options{"compression": "zstandard"}, nil},
			{"fixedwidth", layout, layout},
		} {
			file, err := encode(t.Context(), s.shipped(c.name), codec.Settings{Options: c.write, Allocator: checked(t)}, people(), people())
			if err != nil {
				t.Fatal(err)
			}
			got, err := decode(t.Context(), s.shipped(c.name), fileOf(t.Context(), file), codec.DecodeRequest{Settings: codec.Settings{Options: c.read}})
			if err != nil || got != peopleRows+peopleRows {
				t.Errorf("%s %v: got %s, %v", c.name, c.write, got, err)
			}
		}
	})
}

// numbered returns rows whose ids count from zero, each of about 100 bytes.
func numbered(rows int) arrow.RecordBatch {
	builder := array.NewRecordBuilder(memory.DefaultAllocator, peopleSchema)
	for id := range rows {
		builder.Field(0).(*array.Int64Builder).Append(int64(id))
		builder.Field(1).(*array.StringBuilder).Append(fmt.Sprintf("%096d", id))
	}
	return builder.NewRecordBatch()
}

func TestSplitsGiveEveryRowInOrder(t *testing.T) {
	const rows = 200_000
	table := numbered(rows)
	onEachEngine(t, func(t *testing.T, s sandbox) {
		avro := s.shipped("avro")
		file := must(encode(t.Context(), avro, codec.Settings{Options: codec.Options{"compression": "null"}}, table))
		for _, quota := range []*budget.Quota{nil, budget.NewQuota(1, 1<<30), budget.NewQuota(2, 1<<30)} {
			ctx := budget.New(codec.Limits{}, quota, nil).Attach(t.Context())
			if err := quota.Enter(ctx, codec.Decode); err != nil {
				t.Fatal(err)
			}
			req := codec.DecodeRequest{Settings: codec.Settings{Threads: 4, BatchRows: 5000, Allocator: checked(t)}}
			reader, next := must(avro.Decoder.Decode(ctx, fileOf(ctx, file), req)), int64(0)
			err := batches.Each(ctx, reader, func(batch arrow.RecordBatch) error {
				for _, id := range batch.Column(0).(*array.Int64).Values() {
					if next++; id != next-1 {
						return fmt.Errorf("row %d has the id %d", next-1, id)
					}
				}
				return nil
			})
			if reader.Release(); err != nil || next != rows {
				t.Errorf("got %d rows, %v", next, err)
			}
			abandoned := must(avro.Decoder.Decode(ctx, fileOf(ctx, file), req))
			abandoned.Next()
			abandoned.Release()
			if quota.Leave(codec.Decode); quota != nil && (quota.Memory() != 0 || !quota.TryEnter(codec.Decode)) {
				t.Errorf("the quota is still in use, with %d bytes", quota.Memory())
			}
		}
	})
}
