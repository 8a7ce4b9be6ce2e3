package csv

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/fletchio/fletch/codec"
)

// endless repeats its text.
type endless struct {
	text string
	at   int
}

func (e *endless) Read(p []byte) (n int, _ error) {
	for n < len(p) {
		copied := copy(p[n:], e.text[e.at:])
		n, e.at = n+copied, (e.at+copied)%len(e.text)
	}
	return n, nil
}

func endlessPipe(top, rest string) codec.Input {
	return pipeOf(io.MultiReader(strings.NewReader(top), &endless{text: strings.Repeat(rest, 100)}))
}

func TestRowsKeepTheirOrderAndTheirLines(t *testing.T) {
	const rows = 50_000
	var text strings.Builder
	text.WriteString("id,note\r\n")
	for i := range rows {
		fmt.Fprintf(&text, "%d,\"%d,\"\"\r\n%s\"\r\n", i, i, strings.Repeat("x", i%70))
	}
	tr := trial{}
	tr.Threads, tr.BatchRows = 8, 999
	got, err := tr.read(t, text.String()+"1,2,3\r\n")
	expectError(t, "the last row", err, codec.ErrBadData, "line "+strconv.Itoa(2+2*rows)+": 3 values")
	if len(got.rows) < rows-tr.BatchRows || got.batches < len(got.rows)/tr.BatchRows {
		t.Fatalf("got %d rows in %d batches", len(got.rows), got.batches)
	}
	for i, row := range got.rows {
		if want := fmt.Sprintf(`%d,"%d,\"\r\n%s"`, i, i, strings.Repeat("x", i%70)); row != want {
			t.Fatalf("row %d is %s", i, row)
		}
	}
}

func TestARowLongerThanAChunk(t *testing.T) {
	long := strings.Repeat("x", mostChunks*chunkBytes)
	got, err := trial{}.read(t, "a,b\n1,y\n2,\""+long+"\"\n3,z\n")
	if err != nil || len(got.rows) != 3 || got.rows[1] != `2,"`+long+`"` || got.rows[2] != `3,"z"` {
		t.Errorf("got %d rows, %v", len(got.rows), err)
	}
}

func TestBatchesKeepToTheirSize(t *testing.T) {
	for _, row := range []string{"1,,,,,,,\n", "1,2,3,4,5,6,7," + strings.Repeat("x", 300) + "\n"} {
		tr := trial{options: "types=h:string,*:decimal(9,2)"}
		tr.BatchBytes = 4096
		got, err := tr.read(t, "a,b,c,d,e,f,g,h\n"+strings.Repeat(row, 1000))
		if err != nil || len(got.rows) != 1000 || got.heaviest > tr.BatchBytes {
			t.Errorf("%d rows in batches of up to %d bytes, %v", len(got.rows), got.heaviest, err)
		}
	}
}

func TestLimitsStopEndlessInput(t *testing.T) {
	for _, c := range []struct {
		limits          codec.Limits
		top, rest, want string
	}{
		{codec.Limits{Batch: 1 << 20}, "a,b\n1,2\n3,\"", "x\n", "line 3: a quote is still open…batch limit of 1MiB"},
		{codec.Limits{Batch: 1 << 20}, "a,b\n1,2\n", "x", "line 3: the row is over the batch limit"},
		{codec.Limits{Batch: 1 << 20}, "", ",", "line 1: the row is over the batch limit"},
		{codec.Limits{Batch: 20}, "a,b,c\n", "1,2,3\n", "line 2: the row is over the batch limit"},
		{codec.Limits{SchemaFields: 2}, "a,b,c\n", "1,2,3\n", "line 1: 3 columns are over the schema_fields limit"},
		{codec.Limits{SchemaSize: 8}, "first,second\n", "1,2\n", "line 1: the header is over the schema_size limit"},
	} {
		tr := trial{}
		tr.Limits = c.limits
		_, err := tr.once(t, endlessPipe(c.top, c.rest))
		expectError(t, c.top+c.rest, err, codec.ErrLimitExceeded, c.want)
	}
}

func TestShortRowsCannotMultiplyTheWork(t *testing.T) {
	for _, given := range []string{"skip_lines=0", "skip_lines=0&pad_rows=true"} {
		_, err := trial{options: given}.once(t, endlessPipe("a"+strings.Repeat(",", 5000)+"\n", "x\n"))
		expectError(t, given, err, codec.ErrBadData, "line 2: the row is too short…5001 columns")
	}
}

// stingy refuses once it has given out some number of buffers.
type stingy struct {
	memory.Allocator
	left atomic.Int64
}

func (s *stingy) Allocate(size int) []byte {
	if s.left.Add(-1) < 0 {
		panic(codec.Exceeded("memory", 1))
	}
	return s.Allocator.Allocate(size)
}

func TestARefusedAllocationIsAnError(t *testing.T) {
	for buffers := range int64(40) {
		tr := trial{stingy: new(stingy)}
		tr.stingy.left.Store(buffers)
		tr.Threads, tr.BatchRows = 4, 2
		_, err := tr.read(t, "a,b,c\n"+strings.Repeat("1,\"x\",true\n,,\n", 20))
		if limit, ok := errors.AsType[*codec.LimitError](err); !ok || limit.Limit != "memory" {
			t.Fatalf("after %d buffers: %v", buffers, err)
		}
	}
}

func TestAFailingInputIsNotBadData(t *testing.T) {
	failure := errors.New("the network is gone")
	text := "a,b\n" + strings.Repeat("1,\""+strings.Repeat("x", 1000)+"\"\n", 3000)
	for _, n := range []int{0, 2, 500, len(text) - 500} {
		_, err := trial{}.once(t, pipeOf(io.MultiReader(strings.NewReader(text[:n]), iotest.ErrReader(failure))))
		if !errors.Is(err, failure) || errors.Is(err, codec.ErrBadData) {
			t.Errorf("after %d bytes: %v", n, err)
		}
	}
}

func TestAnEndlessPipeCanBeLeft(t *testing.T) {
	tr := trial{}
	tr.Limit = 3
	if got, err := tr.once(t, endlessPipe("a,b\n", "1,x\n")); err != nil || len(got.rows) != 3 {
		t.Errorf("with a limit: %s, %v", got, err)
	}
	for _, cancelled := range []bool{false, true} {
		mem := memory.NewCheckedAllocator(memory.DefaultAllocator)
		ctx, cancel := context.WithCancel(context.Background())
		r, err := Codec().Decoder.Decode(ctx, endlessPipe("a,b\n", "1,x\n"), codec.DecodeRequest{Settings: codec.Settings{Allocator: mem}})
		if err != nil || !r.Next() {
			t.Fatal(err)
		}
		if cancelled {
			if cancel(); r.Next() || !errors.Is(r.Err(), context.Canceled) {
				t.Errorf("a cancelled reader gives %v", r.Err())
			}
		}
		r.Release()
		mem.AssertSize(t, 0)
		cancel()
	}
}
