package fletch_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/fletchio/fletch"
	"github.com/fletchio/fletch/codec"
)

// joined reads each split after a trip through JSON, as a worker would.
func joined(t require.TestingT, test *testing.T, eng *fletch.Engine, splits []fletch.Split) (rows []map[string]any) {
	for _, planned := range splits {
		text, err := json.Marshal(planned)
		require.NoError(t, err)
		var split fletch.Split
		require.NoError(t, json.Unmarshal(text, &split))
		table := read[arrow.Table](test, eng, split.Frame(), checked(test))
		schema, err := splits[0].Schema()
		require.NoError(t, err)
		require.True(t, schema.Equal(table.Schema()), "%s\n%s", schema, table.Schema())
		rows = append(rows, read[[]map[string]any](test, eng, fletch.Wrap(table))...)
		table.Release()
	}
	return rows
}

func TestSplitsGiveEachRowOnce(t *testing.T) {
	const layout = "id:1-6:int,kind:7-9:string"
	eng, tables := engine(t), 0
	for _, format := range []string{"parquet", "csv", "csv.gz", "arrow", "arrows", "avro", "avro.zst", "fixedwidth", "delta"} {
		mostSplits := 0
		t.Run(format, rapid.MakeCheck(func(rt *rapid.T) {
			tables++
			writing, reading := []fletch.Option{fletch.BatchRows(rapid.IntRange(5, 50).Draw(rt, "batch"))}, []fletch.Option{}
			switch format {
			case "fixedwidth":
				writing, reading = append(writing, fletch.WriteOption("layout", layout)), append(reading, fletch.ReadOption("layout", layout))
			case "parquet":
				writing = append(writing, fletch.WriteOption("row_group_size", "16"))
			}
			dst := fletch.At(fmt.Sprintf("mem://%d.file", tables)).As(format)
			if shape := rapid.IntRange(0, 2).Draw(rt, "shape"); shape == 1 && format != "delta" {
				writing = append(writing, fletch.MaxRowsPerFile(40))
			} else if shape == 2 && format != "fixedwidth" {
				writing = append(writing, fletch.PartitionBy("kind"))
			}
			if rapid.Bool().Draw(rt, "projected") {
				reading = append(reading, fletch.Columns("kind", "id"))
			}
			least := map[string]int{"fixedwidth": 1}[format] // With no rows its file is empty, and a folder passes over that.
			_, err := fletch.Write(t.Context(), eng, dst, items(0, rapid.IntRange(least, 120).Draw(rt, "rows")), writing...)
			require.NoError(rt, err)
			splits, err := fletch.Plan(t.Context(), eng, dst, rapid.Int64Range(40, 2000).Draw(rt, "size"), reading...)
			require.NoError(rt, err)
			mostSplits = max(mostSplits, len(splits))
			require.Equal(rt, append([]map[string]any(nil), read[[]map[string]any](t, eng, dst, reading...)...), joined(rt, t, eng, splits))
		}))
		require.Greater(t, mostSplits, 2, format)
	}

	xport := fletch.At("runtime/testdata/people.xpt")
	splits, err := fletch.Plan(t.Context(), eng, xport, 100)
	require.NoError(t, err)
	require.Equal(t, read[[]map[string]any](t, eng, xport), joined(t, t, eng, splits))
}

func TestAChangeSinceThePlanIsAnError(t *testing.T) {
	eng := engine(t)
	src := write(t, eng, t.TempDir()+"/t.avro", items(0, 10))
	splits, err := fletch.Plan(t.Context(), eng, src, 1<<20)
	require.NoError(t, err)

	other := engine(t)
	require.NoError(t, other.LoadCodec(t.Context(), packed(t, "avro", "manifests/avro.wasm")))
	_, err = fletch.Read[[]item](t.Context(), other, splits[0].Frame())
	require.ErrorContains(t, err, "the codec has changed since the plan")

	write(t, eng, src.URI, items(10, 20), fletch.Mode(codec.ModeOverwrite))
	_, err = fletch.Read[[]item](t.Context(), eng, splits[0].Frame())
	require.ErrorContains(t, err, "the file has changed since the plan")
}
