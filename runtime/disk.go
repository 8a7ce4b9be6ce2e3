package runtime

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/fletchio/fletch/codec"
)

// disk is the cache of native code on disk: a folder for each metered module. A nil disk keeps nothing.
type disk struct {
	folder string
}

const mostOnDisk = 1 << 30

func openDisk(folder, engine string) (*disk, error) {
	if folder == "" {
		return nil, nil
	}
	d := &disk{filepath.Join(folder, engine)}
	if err := os.MkdirAll(d.folder, 0o700); err != nil {
		return nil, codec.Errorf(codec.ErrInvalidArgument, "the cache folder: %w", err)
	}
	for _, name := range []string{folder, d.folder} {
		if info, err := os.Stat(name); err != nil || !private(info) {
			return nil, codec.Errorf(codec.ErrInvalidArgument, "the cache folder %s holds native code, so it must be yours, and writable by no one else", name)
		}
	}
	return d, nil
}

// with calls compile with a module's folder. If that fails, the folder may be to blame, so it is
// removed and compile is called with none.
func (d *disk) with(module []byte, compile func(folder string) error) error {
	if d == nil {
		return compile("")
	}
	sum := sha256.Sum256(module)
	folder := filepath.Join(d.folder, hex.EncodeToString(sum[:]))
	now := time.Now()
	known := os.Chtimes(folder, now, now) == nil
	if err := compile(folder); err != nil {
		_ = os.RemoveAll(folder) // The cache only saves time, so none of its errors is reported.
		return compile("")
	}
	if !known {
		d.trim()
	}
	return nil
}

// trim removes the modules used longest ago, until the rest fit.
func (d *disk) trim() {
	entries, _ := os.ReadDir(d.folder)
	var folders []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && len(entry.Name()) == 2*sha256.Size {
			folders = append(folders, info)
		}
	}
	slices.SortFunc(folders, func(a, b fs.FileInfo) int { return cmp.Compare(b.ModTime().UnixNano(), a.ModTime().UnixNano()) })
	var total int64
	for i, info := range folders {
		folder := filepath.Join(d.folder, info.Name())
		_ = filepath.Walk(folder, func(_ string, info fs.FileInfo, err error) error {
			if err == nil {
				total += max(info.Size(), mostOnDisk/4096) // The floor bounds the number of modules too.
			}
			return nil
		})
		if total > mostOnDisk && i > 0 {
			_ = os.RemoveAll(folder)
		}
	}
}
