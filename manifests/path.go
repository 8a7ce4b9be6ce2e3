package manifests

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/fletchio/fletch/codec"
	"github.com/fletchio/fletch/internal/fault"
)

// LoadPath loads a local manifest or packed codec, or all of them in a folder.
func LoadPath(path string, limits codec.Limits) ([]*Bundle, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, codec.Errorf(codec.ErrNotFound, "%s: no such codec file or folder", path)
	case err != nil:
		return nil, err
	case !info.IsDir():
		folder, name := filepath.Split(path)
		bundle, err := Load(os.DirFS(filepath.Clean(folder)), name, limits)
		if err != nil && folder != "" {
			err = fault.At(filepath.Clean(folder), err)
		}
		return []*Bundle{bundle}, err
	}
	bundles, err := LoadAll(os.DirFS(path), limits)
	if err == nil && len(bundles) == 0 {
		err = codec.Errorf(codec.ErrNotFound, "the folder has no .toml or .wasm file")
	}
	return bundles, fault.At(path, err)
}
