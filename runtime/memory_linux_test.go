package runtime_test

import (
	"os"
	"regexp"
	"strconv"
	"testing"

	"github.com/fletchio/fletch/abi"
	"github.com/fletchio/fletch/codec"
	"github.com/fletchio/fletch/internal/wasm/wasmtest"
)

// processMiB reads a size from the kernel's account of this process.
func processMiB(status []byte, name string) int {
	return must(strconv.Atoi(string(regexp.MustCompile(name + `:\s*(\d+) kB`).FindSubmatch(status)[1]))) / 1024
}

func TestMemoryGoesBackToTheSystem(t *testing.T) {
	const size, calls = 64, 4 // MiB
	fill := wasmtest.Const(0) + wasmtest.Const(1) + wasmtest.Const(size<<20) + "\xfc\x0b\x00"
	module := wasmtest.Module{Pages: size * 16, Functions: []wasmtest.Function{{Code: fill}}}.Bytes()
	resident := func() int { return processMiB(must(os.ReadFile("/proc/self/status")), "RssAnon") }
	onEachEngine(t, func(t *testing.T, s sandbox) {
		c, before := must(s.Compile(t.Context(), bundleOf(module, abi.V1))), resident()
		for range calls {
			_, err := decode(t.Context(), c, fileOf(t.Context(), nil), codec.DecodeRequest{})
			expect(t, err, "fault: without writing an Arrow schema")
		}
		if grown := resident() - before; grown >= size {
			t.Errorf("the process has grown by %d MiB", grown)
		}
	})
}
