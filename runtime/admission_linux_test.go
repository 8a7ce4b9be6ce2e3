//go:build admission

package runtime_test

import (
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/fletchio/fletch/abi"
	"github.com/fletchio/fletch/codec"
	"github.com/fletchio/fletch/internal/wasm"
	"github.com/fletchio/fletch/internal/wasm/wasmtest"
)

// largest returns the last module of a series that is admitted, to within 2%.
func largest(series func(n int) wasmtest.Module) (module wasmtest.Module, n int) {
	admitted := func(n int) bool {
		file := series(n).Bytes()
		parsed, err := wasm.Parse(file)
		if err == nil {
			_, err = parsed.Meter()
		}
		if err != nil && !errors.Is(err, codec.ErrLimitExceeded) {
			panic(err)
		}
		return err == nil && int64(len(file)) <= codec.Limits{}.WithDefaults().Module
	}
	for n = 1; admitted(2 * n); {
		n *= 2
	}
	for step := n / 2; step > n/100; step /= 2 {
		if admitted(n + step) {
			n += step
		}
	}
	return series(n), n
}

// BenchmarkLargestAdmitted compiles the largest module of each costly shape that the bounds let in.
// Each is compiled in a process of its own, for its CPU time and peak memory. Use -benchtime 1x.
func BenchmarkLargestAdmitted(b *testing.B) {
	if path := os.Getenv("FLETCH_COMPILE"); path != "" {
		onEachEngine(b, func(b *testing.B, s sandbox) {
			must(s.Compile(b.Context(), bundleOf(must(os.ReadFile(path)), abi.V1)))
			os.Stdout.Write(must(os.ReadFile("/proc/self/status")))
			os.Exit(0)
		})
	}
	shapes := map[string]func(n int) wasmtest.Module{}
	for name, series := range costlyDeclarations {
		shapes["declarations:"+name] = series
	}
	for name, series := range costlyFunctions {
		shapes["function:"+name] = series
		var one wasmtest.Module
		shapes["module:"+name] = func(n int) wasmtest.Module {
			if one.Functions == nil {
				one, _ = largest(series)
			}
			many := one
			many.Functions = slices.Repeat(one.Functions, n)
			return many
		}
	}
	for _, name := range slices.Sorted(maps.Keys(shapes)) {
		b.Run(name, func(b *testing.B) {
			module, n := largest(shapes[name])
			path := filepath.Join(b.TempDir(), "module.wasm")
			must(0, os.WriteFile(path, module.Bytes(), 0o600))
			onEachEngine(b, func(b *testing.B, s sandbox) {
				child := exec.CommandContext(b.Context(), os.Args[0], "-test.run=^$", "-test.bench=LargestAdmitted/"+s.engine.Name())
				child.Env = append(os.Environ(), "FLETCH_COMPILE="+path)
				out, err := child.CombinedOutput()
				if err != nil {
					b.Fatalf("n = %d: %v: %.500s", n, err, out)
				}
				b.ReportMetric(float64(n), "n")
				b.ReportMetric((child.ProcessState.UserTime() + child.ProcessState.SystemTime()).Seconds(), "cpu-s")
				b.ReportMetric(float64(processMiB(out, "VmHWM")), "peak-MiB")
			})
		})
	}
}
