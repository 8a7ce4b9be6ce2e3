package coding

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/fletchio/fletch/builtin/parquet/internal/scratch"
)

// packSlowly is the format's bit packing, one bit at a time.
func packSlowly[T uint8 | uint32 | uint64](values []T, width uint) []byte {
	packed := make([]byte, (uint(len(values))*width+7)/8)
	for bit := range uint(len(values)) * width {
		packed[bit/8] |= byte(values[bit/width]>>(bit%width)&1) << (bit % 8)
	}
	return packed
}

func randomValues[T uint8 | uint32 | uint64](random *rand.Rand, n int, width uint) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = T(random.Uint64() >> (64 - width))
	}
	return values
}

func checkUnpack[T uint8 | uint32 | uint64](t *testing.T, most uint) {
	random := rand.New(rand.NewPCG(1, 2))
	for width := range most + 1 {
		for n := range 100 {
			want, first := randomValues[T](random, n, width), random.IntN(n+1)
			got := slices.Repeat([]T{1}, n-first)
			if unpack(got, packSlowly(want, width), first, width); !slices.Equal(got, want[first:]) {
				t.Fatalf("%d bits, from %d: got %v, want %v", width, first, got, want[first:])
			}
		}
	}
}

func TestUnpackAtEveryWidth(t *testing.T) {
	checkUnpack[uint8](t, 8)
	checkUnpack[uint32](t, 32)
	checkUnpack[uint64](t, 64)
}

func TestPackAtEveryWidth(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for width := uint(1); width <= 32; width++ {
		for n := range 50 {
			values, got := randomValues[uint32](random, n, width), bytes.Repeat([]byte{0xff}, 256)
			want := packSlowly(append(values, make([]uint32, -n&7)...), width)
			if got = got[:pack(got, values, width)]; !bytes.Equal(got, want) {
				t.Fatalf("%d bits of %v: got %x, want %x", width, values, got, want)
			}
		}
	}
}

func TestLevelsToBitsAndBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for least := byte(1); least != 0; least++ {
		levels := randomValues[uint8](random, random.IntN(100), 8)
		want, bits := make([]byte, len(levels)), make([]byte, (len(levels)+7)/8)
		for i, level := range levels {
			if level >= least {
				want[i] = 1
			}
		}
		if GatherBits(bits, levels, least); !bytes.Equal(bits, packSlowly(want, 1)) {
			t.Fatalf("%v, at least %d: got %08b", levels, least, bits)
		}
		first := random.IntN(len(levels) + 1)
		if SpreadBits(levels[first:], bits, first, 0); !bytes.Equal(levels[first:], want[first:]) {
			t.Fatalf("%08b from %d: got %v", bits, first, levels[first:])
		}
	}
}

func TestRunsComeBackInAnySteps(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		width, longest := 1+random.UintN(32), 1<<random.IntN(8)
		var want []uint32
		for _, value := range randomValues[uint32](random, random.IntN(700), width) {
			want = append(want, slices.Repeat([]uint32{value}, 1+random.IntN(longest))...)
		}
		out := scratch.New(memory.DefaultAllocator)
		AppendHybrid(&out, want, width)
		runs, got := hybrid{data: out.Bytes(), width: width}, make([]uint32, len(want))
		for step := range slices.Chunk(got, 1+random.IntN(600)) {
			if err := readHybrid(&runs, step); err != nil {
				t.Fatal(err)
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("%d bits: got %v, want %v", width, got, want)
		}
	}
}
