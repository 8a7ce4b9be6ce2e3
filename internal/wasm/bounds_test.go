package wasm_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/fletchio/fletch/codec"
	"github.com/fletchio/fletch/internal/wasm/wasmtest"
)

// Each limit admits a module at the number that docs/security.md gives, and refuses one more.
func TestBounds(t *testing.T) {
	type module = wasmtest.Module
	times := func(item string, n int) []string { return slices.Repeat([]string{item}, n) }
	code := func(locals int, code string) []wasmtest.Function {
		return []wasmtest.Function{{Locals: locals, Code: code}}
	}
	for _, c := range []struct {
		limit string
		most  int
		grow  func(m *module, n int)
	}{
		{"types", 5000, func(m *module, n int) { m.Types = times(wasmtest.Type("", ""), n-1) }},
		{"parameters", 128, func(m *module, n int) { m.Types = times(wasmtest.Type(strings.Repeat("\x7f", n), ""), 1) }},
		{"results", 16, func(m *module, n int) { m.Types = times(wasmtest.Type("", strings.Repeat("\x7f", n)), 1) }},
		{"imports", 200, func(m *module, n int) { m.Imports = times(wasmtest.Import("a", "b", 0), n) }},
		{"functions", 50_000, func(m *module, n int) { m.Functions = make([]wasmtest.Function, n) }},
		{"tables", 8, func(m *module, n int) { m.Tables = times("\x70\x00\x00", n) }},
		{"table_entries", 100_000, func(m *module, n int) { m.Tables = times("\x70\x00"+wasmtest.Uint(n), 1) }},
		{"elements", 50_000, func(m *module, n int) {
			m.Tables, m.Elements = times("\x70\x00"+wasmtest.Uint(100_000), 1), times("\x00\x41\x00\x0b"+wasmtest.Sized(strings.Repeat("\x00", n)), 1)
		}},
		{"segments", 1000, func(m *module, n int) { m.Elements = times("\x01\x00\x00", n) }},
		{"segments", 1000, func(m *module, n int) { m.Data = times("\x00\x41\x00\x0b\x01x", n) }},
		{"data_segments", 100_000, func(m *module, n int) { m.Data = times("\x00\x41\x00\x0b\x00", n) }},
		{"pages", 65_535, func(m *module, n int) { m.Pages = n }},
		{"globals", 1000, func(m *module, n int) { m.Globals = times("\x7f\x00\x41\x00\x0b", n) }},
		{"exports", 10_000, func(m *module, n int) { m.Exports = times("\x00\x00\x00", n-2) }},
		{"export_name", 1000, func(m *module, n int) { m.Exports = times(wasmtest.Sized(strings.Repeat("x", n))+"\x00\x00", 1) }},
		{"locals", 10_000, func(m *module, n int) { m.Functions = code(n, "") }},
		{"nesting", 5000, func(m *module, n int) {
			m.Functions = code(0, strings.Repeat("\x02\x40", n-1)+strings.Repeat("\x0b", n-1))
		}},
		{"function_size", 1 << 20, func(m *module, n int) {
			const vector = "\xfd\x0c0123456789abcdef\x1a"
			m.Functions = code(0, strings.Repeat(vector, (n-4)/len(vector))+strings.Repeat("\x01", (n-4)%len(vector)))
		}},
	} {
		for n := c.most; n <= c.most+1; n++ {
			m := module{Functions: code(0, "")}
			c.grow(&m, n)
			_, _, err := meter(m.Bytes())
			if limit, _ := errors.AsType[*codec.LimitError](err); n == c.most && err != nil || n > c.most && (limit == nil || limit.Limit != c.limit) {
				t.Errorf("%s at %d: got %v", c.limit, n, err)
			}
		}
	}
}

func TestWeights(t *testing.T) {
	branches := wasmtest.Function{Code: strings.Repeat("\x41\x00\x04\x40\x0b", 1000)}
	withLocals := wasmtest.Function{Locals: 5000, Code: branches.Code}
	for want, functions := range map[string][]wasmtest.Function{
		"":                {branches, {Locals: withLocals.Locals}},
		"function_weight": {withLocals},
		"module_weight":   slices.Repeat([]wasmtest.Function{branches}, 2000),
	} {
		_, _, err := meter(wasmtest.Module{Functions: functions}.Bytes())
		if limit, _ := errors.AsType[*codec.LimitError](err); (err == nil) != (want == "") || err != nil && (limit == nil || limit.Limit != want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
