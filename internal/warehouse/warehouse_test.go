package warehouse_test

import (
	"errors"
	"fmt"
	"math/big"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"pgregory.net/rapid"

	"github.com/fletchio/fletch/codec"
	"github.com/fletchio/fletch/internal/warehouse"
	wt "github.com/fletchio/fletch/internal/warehousetest"
)

func column(dt arrow.DataType, values ...string) arrow.Array {
	rows := make([]wt.Row, len(values))
	for i, value := range values {
		rows[i] = wt.Row{"c": value}
	}
	return wt.Batch([]arrow.Field{wt.Field("c", dt)}, rows...).Column(0)
}

func TestFloatBecomesADecimalExactlyOrNotAtAll(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := fmt.Sprintf("%de-%d", rapid.Int64Range(-1e14, 1e14).Draw(t, "digits"), rapid.IntRange(0, 8).Draw(t, "places"))
		to := &arrow.Decimal128Type{Precision: rapid.Int32Range(8, 20).Draw(t, "precision"), Scale: rapid.Int32Range(0, 8).Draw(t, "scale")}
		want, _ := new(big.Rat).SetString(text)
		want.Mul(want, new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(to.Scale)), nil)))
		fits := want.IsInt() && len(new(big.Int).Abs(want.Num()).String()) <= int(to.Precision)
		got, err := warehouse.Cast(memory.DefaultAllocator, column(arrow.PrimitiveTypes.Float64, text), to)
		if fits != (err == nil) || fits && got.(*array.Decimal128).Value(0).BigInt().Cmp(want.Num()) != 0 {
			t.Fatalf("%s as %s is %v, %v", text, to, got, err)
		}
	})
}

func TestCastOfNestedSlices(t *testing.T) {
	mem := memory.NewCheckedAllocator(memory.DefaultAllocator)
	defer mem.AssertSize(t, 0)
	from := arrow.ListOf(arrow.StructOf(wt.Field("a", arrow.PrimitiveTypes.Float64)))
	to := arrow.ListOf(arrow.StructOf(wt.Field("b", arrow.BinaryTypes.String), wt.Field("A", arrow.PrimitiveTypes.Int64)))
	// The first row does not fit, and is outside the slice.
	all := column(from, `[{"a": 0.5}]`, `[{"a": 1}, null]`, array.NullValueStr, `[]`, `[{"a": null}]`)
	got, err := warehouse.Cast(mem, array.NewSlice(all, 1, 5), to)
	if err != nil {
		t.Fatal(err)
	}
	defer got.Release()
	if want := column(to, `[{"A": 1}, null]`, array.NullValueStr, `[]`, `[{}]`); !array.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if _, err := warehouse.Cast(mem, all, to); !errors.Is(err, codec.ErrBadData) {
		t.Errorf("0.5 as an integer gave %v", err)
	}
	if _, err := warehouse.Cast(mem, all, arrow.ListOf(arrow.StructOf(wt.Field("b", arrow.BinaryTypes.String)))); !errors.Is(err, codec.ErrInvalidArgument) {
		t.Errorf("dropping a field gave %v", err)
	}
}

func TestEndpoint(t *testing.T) {
	for address, allowed := range map[string]bool{
		"https://host.example": true, "http://127.0.0.1:1": true, "http://[::1]:1": true, "http://localhost:1": true,
		"http://host.example": false, "http://127.0.0.1.example": false, "host.example:443": false, "https://u:p@host.example": false,
	} {
		if _, err := warehouse.Endpoint("X", address); (err == nil) != allowed {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestClean(t *testing.T) {
	cause := errors.New("Put \"https://host.example/a?sig=secret&b=c\": reset\n\x1b[2J")
	if got := warehouse.Clean(cause); got.Error() != `Put "https://host.example/a": reset \x1b[2J` || !errors.Is(got, cause) {
		t.Errorf("got %v", got)
	}
}
