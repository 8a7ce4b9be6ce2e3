//go:build wasmtime

package wasmtime

import (
	"encoding/binary"
	"hash/crc32"
)

// seal adds a checksum, because Wasmtime would run native code that the disk has damaged.
func seal(native []byte) []byte {
	return binary.LittleEndian.AppendUint32(native, crc32.ChecksumIEEE(native))
}

func unseal(stored []byte) (native []byte, ok bool) {
	end := len(stored) - crc32.Size
	if end <= 0 {
		return nil, false
	}
	return stored[:end], binary.LittleEndian.Uint32(stored[end:]) == crc32.ChecksumIEEE(stored[:end])
}
