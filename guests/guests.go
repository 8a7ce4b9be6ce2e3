// Package guests holds the SDKs that codecs are written with, and the sources of the shipped
// codecs. Go authors want the package in sdk-go.
package guests

import (
	"embed"
	"io/fs"
)

// The patterns name no whole SDK folder, so that build output in one is never embedded.
//
//go:embed sdk-go/*.go sdk-go/internal/*/*.go
//go:embed sdk-rust/Cargo.toml sdk-rust/src
//go:embed templates/go/*.tmpl templates/rust/*.tmpl templates/rust/src/*.tmpl
var kit embed.FS

// Kit returns the SDKs and templates that "fletch codec new" copies out. It is exported only
// because go:embed cannot reach them from another folder: its layout may change in any release.
func Kit() fs.FS { return kit }
