package runtime

import "io/fs"

// private cannot tell on Windows, where access lists decide. A user's own cache folder is private by default.
func private(fs.FileInfo) bool { return true }
