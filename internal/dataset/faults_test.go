package dataset_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/fletchio/fletch/builtin/parquet"
	"github.com/fletchio/fletch/codec"
	"github.com/fletchio/fletch/internal/batches"
	"github.com/fletchio/fletch/internal/budget"
	"github.com/fletchio/fletch/internal/dataset"
	"github.com/fletchio/fletch/internal/shard"
	"github.com/fletchio/fletch/registry"
	"github.com/fletchio/fletch/storage"
)

var errInjected = errors.New("injected")

// faulty fails one operation. If it is lasting, all later ones fail too, as if the process had died there.
type faulty struct {
	*storage.Store
	lasting bool

	mu        sync.Mutex
	countdown int
	failed    string
}

func (f *faulty) step(name string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.countdown--; f.countdown == -1 {
		f.failed = name
	}
	if f.countdown == -1 || f.countdown < 0 && f.lasting {
		return errInjected
	}
	return nil
}

func (f *faulty) Open(ctx context.Context, uri string) (codec.File, error) {
	if err := f.step("open"); err != nil {
		return nil, err
	}
	return f.Store.Open(ctx, uri)
}

func (f *faulty) Stat(ctx context.Context, uri string) (codec.FileInfo, error) {
	if err := f.step("stat"); err != nil {
		return codec.FileInfo{}, err
	}
	return f.Store.Stat(ctx, uri)
}

func (f *faulty) List(ctx context.Context, uri string) iter.Seq2[codec.FileInfo, error] {
	return func(yield func(codec.FileInfo, error) bool) {
		for info, err := range f.Store.List(ctx, uri) {
			if err = errors.Join(err, f.step("list")); !yield(info, err) || err != nil {
				return
			}
		}
	}
}

func (f *faulty) Move(ctx context.Context, from, to string) error {
	if err := f.step("move"); err != nil {
		return err
	}
	return f.Store.Move(ctx, from, to)
}

func (f *faulty) Delete(ctx context.Context, uri string) error {
	if err := f.step("delete"); err != nil {
		return err
	}
	return f.Store.Delete(ctx, uri)
}

func (f *faulty) Create(ctx context.Context, uri string, replace bool) (codec.Upload, error) {
	if err := f.step("create"); err != nil {
		return nil, err
	}
	upload, err := f.Store.Create(ctx, uri, replace)
	return faultyUpload{upload, f}, err
}

type faultyUpload struct {
	codec.Upload
	*faulty
}

func (u faultyUpload) Write(p []byte) (int, error) {
	if err := u.step("write"); err != nil {
		return 0, err
	}
	return u.Upload.Write(p)
}

func (u faultyUpload) Commit() error {
	if err := u.step("commit"); err != nil {
		return err
	}
	return u.Upload.Commit()
}

func env(t *testing.T, store dataset.Storage) *dataset.Env {
	codecs, mem := &registry.Registry{}, memory.NewCheckedAllocator(memory.NewGoAllocator())
	require.NoError(t, codecs.Register(parquet.Codec(), registry.DefaultFormat))
	t.Cleanup(func() { mem.AssertSize(t, 0) })
	return &dataset.Env{Storage: store, Codecs: codecs, Type: codec.TypeArrow, Settings: codec.Settings{Allocator: mem}.WithDefaults(), Budget: budget.New(codec.Limits{}, nil, nil)}
}

// write stores a row for each number, in the partition of its last digit.
func write(t *testing.T, store dataset.Storage, target dataset.Target, numbers ...int64) error {
	var rows []string
	for _, n := range numbers {
		rows = append(rows, fmt.Sprintf(`{"n": %d, "k": %d}`, n, n%10))
	}
	schema := arrow.NewSchema([]arrow.Field{{Name: "n", Type: arrow.PrimitiveTypes.Int64}, {Name: "k", Type: arrow.PrimitiveTypes.Int64}}, nil)
	batch, _, err := array.RecordFromJSON(memory.NewGoAllocator(), schema, strings.NewReader("["+strings.Join(rows, ",")+"]"))
	require.NoError(t, err)
	r := batches.Sliced(t.Context(), batch, 2)
	defer r.Release()
	d, err := dataset.Prepare(t.Context(), env(t, store), target)
	if err != nil {
		return err
	}
	return d.Write(t.Context(), r)
}

func read(t *testing.T, store dataset.Storage, uri string) (numbers []int64, err error) {
	d, err := dataset.Open(t.Context(), env(t, store), dataset.Source{URI: uri})
	if err != nil {
		return nil, err
	}
	defer d.Close()
	r, err := d.Read(t.Context())
	if err != nil {
		return nil, err
	}
	defer r.Release()
	for r.Next() {
		numbers = append(numbers, r.RecordBatch().Column(0).(*array.Int64).Int64Values()...)
	}
	slices.Sort(numbers)
	return numbers, r.Err()
}

func holds(all, some []int64) bool {
	return !slices.ContainsFunc(some, func(n int64) bool { return !slices.Contains(all, n) })
}

func TestAFaultAtEveryOperation(t *testing.T) {
	old, fresh := []int64{10, 11, 12}, []int64{21, 22, 23}
	shards, parts := shard.Layout{MaxRows: 2}, shard.Layout{PartitionBy: []string{"k"}}
	for _, c := range []struct {
		name          string
		before, after shard.Layout
		mode          codec.Mode
		want          []int64
	}{
		{name: "t.parquet", mode: codec.ModeOverwrite, want: fresh},
		{name: "t.parquet", mode: codec.ModeIgnore, want: old},
		{name: "t.parquet", before: shards, mode: codec.ModeOverwrite, want: fresh},
		{name: "t", mode: codec.ModeOverwrite, want: fresh},
		{name: "t", mode: codec.ModeAppend, want: slices.Concat(old, fresh)},
		{"t", shards, shard.Layout{}, codec.ModeOverwrite, fresh},
		{"t", shards, shards, codec.ModeOverwrite, fresh},
		{"t", shards, shards, codec.ModeIgnore, old},
		{"t", parts, parts, codec.ModeOverwrite, fresh},
		{"t", parts, parts, codec.ModeAppend, slices.Concat(old, fresh)},
		{"t", parts, parts, codec.ModeOverwritePartitions, []int64{10, 21, 22, 23}},
	} {
		for variant := range 4 {
			lasting, local := variant&1 != 0, variant&2 != 0
			for n := 0; ; n++ {
				store, err := storage.New(storage.Config{})
				require.NoError(t, err)
				uri := "mem://" + c.name
				if local {
					uri = t.TempDir() + "/" + c.name
				}
				require.NoError(t, write(t, store, dataset.Target{URI: uri, Layout: c.before}, old...))
				f := &faulty{Store: store, lasting: lasting, countdown: n}
				failure := write(t, f, dataset.Target{URI: uri, Layout: c.after, Mode: c.mode}, fresh...)
				about := fmt.Sprintf("%s %+v, lasting %v, operation %d (%s): %v", uri, c, lasting, n, f.failed, failure)
				got, err := read(t, store, uri)
				require.NoError(t, err, about)
				switch {
				case failure == nil:
					require.Equal(t, c.want, got, about)
				case lasting && (f.failed == "move" || f.failed == "delete"): // The last step may leave both, and loses neither.
					require.True(t, holds(got, old) || holds(got, c.want), about)
				default:
					require.ErrorIs(t, failure, errInjected, about)
					require.Equal(t, old, got, about)
				}
				if !lasting {
					for info := range store.List(t.Context(), uri) {
						require.NotContains(t, info.Path, ".fletch", about)
					}
				}
				require.NoError(t, store.Close())
				if f.failed == "" {
					require.NoError(t, failure)
					break
				}
			}
		}
	}
}

func TestAFaultInAReadIsNeverFewerRows(t *testing.T) {
	store, err := storage.New(storage.Config{})
	require.NoError(t, err)
	defer store.Close()
	require.NoError(t, write(t, store, dataset.Target{URI: "mem://t", Layout: shard.Layout{PartitionBy: []string{"k"}}}, 1, 2, 3))
	for n := 0; ; n++ {
		f := &faulty{Store: store, countdown: n}
		if got, err := read(t, f, "mem://t"); err == nil {
			require.Equal(t, []int64{1, 2, 3}, got)
		} else {
			require.ErrorIs(t, err, errInjected)
		}
		if f.failed == "" {
			return
		}
	}
}

func TestAFaultNeverMakesADeltaTableAPlainFolder(t *testing.T) {
	store, err := storage.New(storage.Config{})
	require.NoError(t, err)
	defer store.Close()
	require.NoError(t, write(t, store, dataset.Target{URI: "mem://t/deleted.parquet"}, 1))
	require.NoError(t, write(t, store, dataset.Target{URI: "mem://t/_delta_log/0.checkpoint.parquet"}, 1))
	for n := 0; ; n++ {
		f := &faulty{Store: store, countdown: n}
		_, err := read(t, f, "mem://t")
		require.Error(t, err, f.failed)
		if f.failed == "" {
			require.ErrorIs(t, err, codec.ErrNoCodec)
			return
		}
	}
}
