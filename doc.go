// Package fletch reads and writes tables in any format, on any storage.
//
// An [Engine] holds codecs and storage. A [Frame] says where a table is. [Read] turns a Frame into a
// Go value, [Write] stores a value, and [Copy] streams one Frame into another. Parquet, CSV and Arrow
// are built in. Any other format is a WebAssembly module that runs in a sandbox, and [Engine.Tenant]
// gives each customer of a service its own modules, limits and storage.
//
// Errors have the kinds of package codec, such as [codec.ErrNotFound]. No panic crosses this API.
package fletch
