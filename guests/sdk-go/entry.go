package sdk

import (
	"fmt"
	"path"
	"reflect"
	"runtime"
	"strings"

	"github.com/fletchio/fletch/guests/sdk-go/internal/abi"
)

// Decode is the whole body of the function exported as fletch_decode. Outside Wasm it panics:
// use [Host.Decode] there.
func Decode(decode Decoder) {
	serve(func(host imports) error { return runDecoder(host, decode) })
}

// Encode is the whole body of the function exported as fletch_encode. Outside Wasm it panics:
// use [Host.Encode] there.
func Encode(encode Encoder) {
	serve(func(host imports) error {
		_, err := runEncoder(host, encode)
		return err
	})
}

func serve(run func(imports) error) {
	host, fail := sandbox()
	defer func() {
		// The ABI has no kind for a codec's own bug, and input is what usually sets one off.
		if value := recover(); value != nil {
			fail(abi.FailBadData, fmt.Sprintf("the codec panicked%s: %v", panicPlace(), value))
		}
	}()
	if err := run(host); err != nil {
		kinds := map[error]int32{
			ErrBadData: abi.FailBadData, ErrUnsupported: abi.FailUnsupported, ErrInvalidOption: abi.FailInvalidOption,
		}
		fail(kinds[kindOf(err)], err.Error())
	}
}

// panicPlace names the innermost frame that belongs to neither Go's runtime nor this package.
func panicPlace() string {
	own := reflect.TypeFor[Call]().PkgPath()
	callers := make([]uintptr, 32)
	frames := runtime.CallersFrames(callers[:runtime.Callers(0, callers)])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if name := frame.Function; !strings.HasPrefix(name, own) && !strings.HasPrefix(name, "runtime.") && !strings.HasPrefix(name, "internal/") {
			return fmt.Sprintf(" in %s at %s:%d", name, path.Base(frame.File), frame.Line)
		}
	}
	return ""
}
