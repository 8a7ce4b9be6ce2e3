package compress

import (
	"bytes"
	stdflate "compress/flate"
	stdgzip "compress/gzip"
	stdzlib "compress/zlib"
	"encoding/hex"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/fletchio/fletch/abi"
)

// watcher fails every step once stop is set, and refuses more than 64 MiB.
type watcher struct {
	stop bool
	held int64
}

var errStopped = errors.New("stopped")

func (w *watcher) Step() error {
	if w.stop {
		return errStopped
	}
	return nil
}

func (w *watcher) Hold(bytes int64) error {
	if w.held += bytes; w.held > 64<<20 {
		return errStopped
	}
	return nil
}

var sample = bytes.Repeat([]byte("tables, tables "), 20)

// foreign is sample as Python's zlib, gzip, bz2 and lzma modules, and pyarrow, compress it.
var foreign = map[int]string{
	abi.KindDeflate:  "2b494cca492dd6512801d3506a948b950b00",
	abi.KindZlib:     "789c2b494cca492dd6512801d3506a948b950b0071596ba9",
	abi.KindGzip:     "1f8b08000000000002032b494cca492dd6512801d3506a948b950b00d8f5ed4e2c010000",
	abi.KindSnappy:   "ac021c7461626c65732c2009080d07fe0f00fe0f00fe0f00fe0f005a0f00",
	abi.KindZstd:     "28b52ffd602c00a50000407461626c65732c200300143215a83830ac7001",
	abi.KindLZ4Frame: "04224d1860408219000000827461626c65732c2008000307000f0f00ff0050626c65732000000000",
	abi.KindLZ4Block: "827461626c65732c2008000307000f0f00ff0050626c657320",
	abi.KindBzip2:    "425a683931415926535940d74fce0000959180400432040c002000310c080a940da9a2304511d1144608a2288f8bb9229c2848206ba7e700",
	abi.KindXZ:       "fd377a585a000004e6d6b446020021011c00000010cf58cce0012b00135d003a1848749aebe98e7d72660385cc4f33f40000000036d50058b41b8b2100012fac0200000022d9712ab1c467fb020000000004595a",
}

func fromHex(text string) []byte {
	data, _ := hex.DecodeString(text)
	return data
}

func encoded(t *testing.T, kind, level int, plain []byte) []byte {
	t.Helper()
	dst := make([]byte, 2*len(plain)+100)
	n, err := Encode(kind, level, dst, plain, &watcher{})
	if err != nil {
		t.Fatalf("kind %d, level %d, %d bytes: %v", kind, level, len(plain), err)
	}
	return dst[:n]
}

func expectPlain(t *testing.T, kind int, src, want []byte) {
	t.Helper()
	dst := make([]byte, len(want))
	if n, err := Decode(kind, dst, src, &watcher{}); err != nil || !bytes.Equal(dst[:n], want) {
		t.Errorf("kind %d: got %d bytes of %d, %v", kind, n, len(want), err)
	}
	if len(want) > 0 {
		if _, err := Decode(kind, dst[:len(dst)-1], src, &watcher{}); !errors.Is(err, ErrTooSmall) {
			t.Errorf("kind %d, one byte short of %d: %v", kind, len(want), err)
		}
	}
}

func TestReadsWhatOthersWrite(t *testing.T) {
	for kind, text := range foreign {
		expectPlain(t, kind, fromHex(text), sample)
		if kind != abi.KindDeflate && kind != abi.KindSnappy && kind != abi.KindLZ4Block {
			expectPlain(t, kind, fromHex(text+text), slices.Concat(sample, sample))
		}
	}
}

func TestCutDataIsNeverWhole(t *testing.T) {
	for kind, text := range foreign {
		src := fromHex(text)
		for size := range src {
			// A raw LZ4 block has no length, so a cut after some literals leaves a valid, shorter block.
			n, err := Decode(kind, make([]byte, 1000), src[:size], &watcher{})
			if !errors.Is(err, ErrBadData) && (kind != abi.KindLZ4Block || n >= len(sample)) {
				t.Errorf("kind %d, %d of %d bytes: got %d bytes, %v", kind, size, len(src), n, err)
			}
		}
	}
}

func TestRoundTrip(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	standard := map[int]func(io.Reader) (io.Reader, error){
		abi.KindDeflate: func(r io.Reader) (io.Reader, error) { return stdflate.NewReader(r), nil },
		abi.KindZlib:    func(r io.Reader) (io.Reader, error) { return stdzlib.NewReader(r) },
		abi.KindGzip:    func(r io.Reader) (io.Reader, error) { return stdgzip.NewReader(r) },
	}
	for kind := abi.KindDeflate; kind <= abi.KindLZ4Block; kind++ {
		for _, size := range []int{0, 1, 100, step, 3*step + 1} {
			for level, alphabet := range map[int]int{0: 256, -5: 1, 99: 4} {
				plain := make([]byte, size)
				for i := range plain {
					plain[i] = byte(random.IntN(alphabet))
				}
				packed := encoded(t, kind, level, plain)
				expectPlain(t, kind, packed, plain)
				exact := make([]byte, len(packed))
				if _, err := Encode(kind, level, exact, plain, &watcher{}); err != nil || !bytes.Equal(exact, packed) {
					t.Errorf("kind %d, %d bytes: a second call with just enough room differs: %v", kind, size, err)
				}
				if _, err := Encode(kind, level, exact[1:], plain, &watcher{}); !errors.Is(err, ErrTooSmall) {
					t.Errorf("kind %d, %d bytes, too little room: %v", kind, size, err)
				}
				if open := standard[kind]; open != nil {
					r, err := open(bytes.NewReader(packed))
					if err != nil {
						t.Fatal(err)
					}
					if got, err := io.ReadAll(r); err != nil || !bytes.Equal(got, plain) {
						t.Errorf("kind %d: the standard library reads %d bytes of %d, %v", kind, len(got), size, err)
					}
				}
			}
		}
	}
}

func TestTheGuardStopsLongWork(t *testing.T) {
	plain := make([]byte, zstdAtOnce+1)
	for _, kind := range []int{abi.KindDeflate, abi.KindZlib, abi.KindGzip, abi.KindZstd, abi.KindLZ4Frame} {
		packed := encoded(t, kind, 1, plain)
		expectPlain(t, kind, packed, plain)
		_, decoding := Decode(kind, plain, packed, &watcher{stop: true})
		_, encoding := Encode(kind, 1, packed, plain, &watcher{stop: true})
		if !errors.Is(decoding, errStopped) || !errors.Is(encoding, errStopped) {
			t.Errorf("kind %d: decoding gives %v, and encoding %v", kind, decoding, encoding)
		}
	}
}

func TestAnXZBlockLargerThanTheLeastDictionary(t *testing.T) {
	const fromLiblzma = "fd377a585a000004e6d6b4460200210116000000742fe5a3e1d4bf005d5d003a1848749ae8ea1e33f994849160f52be31a64cca7bb1d1afec432460491744aae73dac27b5a53d8f54b0cdad92de54485b53e9e4facdae8b79e06101d50a29e4ad92ab1ab155fba223dcca9c0404b0f9c00ead12e49dcaa72b4e0b80000000000026cc1c86ac8744b000179c0a907000005204133b1c467fb020000000004595a"
	dst := make([]byte, 120_000)
	if n, err := Decode(abi.KindXZ, dst, fromHex(fromLiblzma), &watcher{}); err != nil || !bytes.Equal(dst[:n], bytes.Repeat([]byte("table "), 20_000)) {
		t.Fatal(n, err)
	}
}

func TestADeclaredXZDictionaryIsNotBelieved(t *testing.T) {
	guard := &watcher{}
	if _, err := Decode(abi.KindXZ, make([]byte, 1000), fromHex(foreign[abi.KindXZ]), guard); err != nil || guard.held > 1<<20 {
		t.Errorf("a file that declares 64 MiB holds %d bytes, %v", guard.held, err)
	}
}

func TestUnknownKinds(t *testing.T) {
	_, decoding := Decode(abi.KindXZ+1, nil, sample, &watcher{})
	_, encoding := Encode(abi.KindBzip2, 0, nil, sample, &watcher{})
	if !errors.Is(decoding, ErrUnknownKind) || !errors.Is(encoding, ErrUnknownKind) {
		t.Errorf("decoding gives %v, and encoding %v", decoding, encoding)
	}
}

func FuzzDecode(f *testing.F) {
	for kind, text := range foreign {
		f.Add(uint8(kind), uint16(len(sample)), fromHex(text))
	}
	f.Fuzz(func(t *testing.T, kind uint8, room uint16, src []byte) {
		memory, before := make([]byte, int(room)+64), slices.Clone(src)
		n, err := Decode(int(kind%10), memory[:room], src, &watcher{})
		known := []error{nil, ErrBadData, ErrTooSmall, ErrUnknownKind, errStopped}
		if !slices.Contains(known, err) || n > int(room) {
			t.Errorf("%d bytes in room for %d, %v", n, room, err)
		}
		if slices.Max(memory[room:]) != 0 || !bytes.Equal(src, before) {
			t.Error("memory outside dst has changed")
		}
	})
}
