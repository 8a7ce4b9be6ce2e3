//go:build wasmtime

package runtime_test

import (
	"github.com/fletchio/fletch/runtime"
	"github.com/fletchio/fletch/runtime/wasmtime"
)

var optionalEngines = []runtime.Engine{wasmtime.Engine()}
