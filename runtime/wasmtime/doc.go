// Package wasmtime runs codecs on Wasmtime, which is faster than the default engine and needs cgo.
// The limits and the errors are the same on both.
//
// It is built only with the build tag wasmtime:
//
//	eng, err := fletch.New(fletch.WithRuntime(runtime.Config{Engine: wasmtime.Engine()}))
package wasmtime
