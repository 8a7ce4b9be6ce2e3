package fletch_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	peer "github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/require"

	"github.com/fletchio/fletch"
)

// BenchmarkStructs reads the main table of bench/, from the Parquet file that $FLETCH_TRIPS names.
func BenchmarkStructs(b *testing.B) {
	type trip struct {
		ID     int64     `parquet:"id"`
		At     time.Time `parquet:"at,timestamp(microsecond)"`
		Zone   int32     `parquet:"zone"`
		Riders *int64    `parquet:"riders"`
		Km     float64   `parquet:"km"`
		Fare   float64   `parquet:"fare"`
		Lat    float64   `parquet:"lat"`
		Pay    string    `parquet:"pay"`
		Shared bool      `parquet:"shared"`
		Note   string    `parquet:"note"`
	}
	path, eng := os.Getenv("FLETCH_TRIPS"), engine(b)
	if path == "" {
		b.Fatal("set FLETCH_TRIPS")
	}
	for _, threads := range []int{1, 0} {
		b.Run(fmt.Sprint("fletch/threads=", threads), func(b *testing.B) {
			for b.Loop() {
				read[[]trip](b, eng, fletch.At(path), fletch.Threads(threads))
			}
		})
	}
	b.Run("parquet-go", func(b *testing.B) {
		for b.Loop() {
			_, err := peer.ReadFile[trip](path)
			require.NoError(b, err)
		}
	})
}

func shards(b *testing.B, eng *fletch.Engine, format string, n int) fletch.Frame {
	folder, file := b.TempDir(), encoded(b, eng, format, items(0, 100))
	for i := range n {
		put(b, filepath.Join(folder, fmt.Sprintf("part-%06d.%s", i, format)), file)
	}
	return fletch.At(folder)
}

// BenchmarkShards reads a folder of files with 100 rows each.
func BenchmarkShards(b *testing.B) {
	eng := engine(b)
	for _, format := range []string{"parquet", "avro"} {
		for _, n := range []int{1000, 10_000} {
			b.Run(fmt.Sprint(format, "/", n), func(b *testing.B) {
				src := shards(b, eng, format, n)
				for b.Loop() {
					read[arrow.Table](b, eng, src).Release()
				}
			})
		}
	}
}

func BenchmarkPlan(b *testing.B) {
	eng := engine(b)
	for _, format := range []string{"parquet", "avro"} {
		b.Run(format+"/100000", func(b *testing.B) {
			src := shards(b, eng, format, 100_000)
			for b.Loop() {
				_, err := fletch.Plan(b.Context(), eng, src, 128<<20)
				require.NoError(b, err)
			}
		})
	}
}
