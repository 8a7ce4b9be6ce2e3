package fletch_test

import (
	"context"
	"encoding/json"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat"

	"github.com/fletchio/fletch"
)

func describe(t *testing.T, eng *fletch.Engine, src fletch.Frame) fletch.Summary {
	t.Helper()
	s, err := fletch.Describe(t.Context(), eng, src, fletch.BatchRows(1000))
	require.NoError(t, err)
	return s
}

func TestStatisticsOfManyValues(t *testing.T) {
	type row struct{ X float64 }
	random, values, rows := rand.New(rand.NewPCG(1, 1)), []float64{}, []row{}
	for range 200_000 {
		values = append(values, 1e9+random.ExpFloat64())
	}
	slices.Sort(values) // The order that is worst for a biased sample.
	for _, x := range values {
		rows = append(rows, row{x})
	}
	c := describe(t, engine(t), fletch.Wrap(rows)).Columns[0]
	mean, deviation := stat.MeanStdDev(values, nil)
	require.InDelta(t, mean, *c.Mean, 1e-3)
	require.InEpsilon(t, deviation, *c.StdDev, 1e-3)
	require.True(t, c.Approximate)
	for i, quartile := range c.Quartiles {
		require.InDelta(t, float64(i+1)/4, stat.CDF(quartile, stat.Empirical, values, nil), 0.02)
	}
}

func TestStatisticsAtTheEdges(t *testing.T) {
	type row struct {
		X     *float64
		Big   uint64
		Text  string
		Price string `fletch:"price,decimal(38,1)"`
	}
	eng := engine(t)
	rows := []row{
		{new(math.NaN()), math.MaxUint64, "b", "-9999999999999999999999.1"}, {nil, math.MaxUint64 - 1, "", "-9999999999999999999999.2"},
		{new(math.Inf(1)), math.MaxUint64, "c", "0"}, {new(1.0), math.MaxUint64, "a", "0"}, {new(2.0), math.MaxUint64, "a", "0"}, {new(6.0), math.MaxUint64, "a", "0"},
	}
	var logged fletch.Summary
	s := describe(t, eng, write(t, eng, "mem://t.parquet", rows, fletch.Summarize(&logged), fletch.BatchRows(2)))
	require.Equal(t, s, logged)
	_, err := json.Marshal(s)
	require.NoError(t, err)
	var ranges []string
	for _, c := range s.Columns {
		ranges = append(ranges, *c.Min+" "+*c.Max)
	}
	require.Equal(t, []string{"1.0 inf", "18446744073709551614 18446744073709551615", " c", "-9999999999999999999999.2 0.0"}, ranges)
	x := s.Columns[0]
	require.Equal(t, []any{int64(5), int64(1), 3.0, []float64{1.5, 2, 4}, false}, []any{x.Count, x.Nulls, *x.Mean, x.Quartiles, x.Approximate})
	require.Len(t, s.Sample, 5)
	require.Nil(t, s.Sample[1][0])
}

func TestUsersTextStaysText(t *testing.T) {
	s := describe(t, engine(t), fletch.Wrap([]map[string]any{{`"><script>name`: "<script>cell\x1b[2J", "n": 1}}))
	s.URI = "</title><script>uri"
	var page, text strings.Builder
	require.NoError(t, s.WriteHTML(&page))
	require.NotContains(t, page.String(), "<script")
	require.Contains(t, page.String(), "&lt;script&gt;cell")
	require.Contains(t, page.String(), "height: 100%")
	require.NoError(t, s.WriteText(&text))
	require.Contains(t, text.String(), `<script>cell\x1b[2J`)
}

func TestRenderers(t *testing.T) {
	eng := engine(t, fletch.WithRenderer("maps", func(_ context.Context, w io.Writer, _ *fletch.Engine, f fletch.Frame) error {
		_, err := io.WriteString(w, "own: "+f.URI)
		return err
	}))
	var own, standard strings.Builder
	require.NoError(t, fletch.Render(t.Context(), &own, eng, write(t, eng, "mem://a.csv", []map[string]any{{"a": 1}})))
	require.Equal(t, "own: mem://a.csv", own.String())
	require.NoError(t, fletch.Render(t.Context(), &standard, eng, write(t, eng, "mem://b.csv", items(0, 2))))
	require.Contains(t, standard.String(), "2 rows, 2 columns")
}
