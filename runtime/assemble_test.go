//go:build wasmtime

package runtime_test

import (
	"bytes"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bytecodealliance/wasmtime-go/v48"
)

var update = flag.Bool("update", false, "assemble the .wat files in testdata")

// The modules are committed so that the other tests need no assembler. Wasmtime's is pinned by go.mod.
func TestModulesMatchTheirSources(t *testing.T) {
	for _, pattern := range []string{"testdata/*.wa[st]*", "testdata/guests/*.wa[st]*"} {
		for _, path := range must(fs.Glob(os.DirFS("."), pattern)) {
			name := strings.TrimSuffix(path, filepath.Ext(path))
			source, err := os.ReadFile(name + ".wat")
			if err != nil {
				t.Fatal(err)
			}
			want, err := wasmtime.Wat2Wasm(string(source))
			if err == nil && *update {
				err = os.WriteFile(name+".wasm", want, 0o666)
			}
			if err != nil {
				t.Errorf("%s: %v", path, err)
			} else if got, _ := os.ReadFile(name + ".wasm"); !bytes.Equal(got, want) {
				t.Errorf("%s.wasm is out of date; run go test -tags wasmtime ./runtime -update", name)
			}
		}
	}
}
