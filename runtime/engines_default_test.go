//go:build !wasmtime

package runtime_test

import "github.com/fletchio/fletch/runtime"

var optionalEngines []runtime.Engine
