// Package snowflakecache keeps Snowflake's driver from making ~/.cache/snowflake whenever the command
// starts. The driver does that as it is initialized, for tokens that a key-pair login never stores,
// unless a variable names a folder that exists.
//
// Go initializes packages in the order of their import paths, each as soon as its imports are ready,
// so this one comes before the driver for as long as it imports nothing that the driver does not.
package snowflakecache

import "os"

func init() {
	const name = "SF_TEMPORARY_CREDENTIAL_CACHE_DIR"
	if os.Getenv(name) == "" {
		_ = os.Setenv(name, "/") // It fails only for an invalid name.
	}
}
