package warehouse

import (
	"regexp"
	"strings"

	"github.com/fletchio/fletch/codec"
	"github.com/fletchio/fletch/internal/fault"
)

// ErrTaken is the error of a write in the mode error.
var ErrTaken = codec.Errorf(codec.ErrExists, "the table exists; to replace it or add to it, use --mode overwrite or --mode append")

// CheckWrite refuses what neither warehouse does.
func CheckWrite(req codec.TableWriteRequest) error {
	switch {
	case req.Mode == codec.ModeOverwritePartitions || len(req.PartitionBy) > 0:
		return codec.Errorf(codec.ErrUnsupported, "a warehouse lays out its own tables, so it takes neither --partition-by nor the mode overwrite-partitions")
	case len(req.Where) > 0 && req.Mode != codec.ModeOverwrite:
		return codec.Errorf(codec.ErrInvalidArgument, "a condition on a write needs the mode overwrite")
	default:
		return nil
	}
}

var signedURL = regexp.MustCompile(`(https?://[^\s"?]*)\?[^\s"]*`)

// Clean makes an SDK's error fit to print: on one line, and without the queries of URLs,
// which hold signatures and upload tokens.
func Clean(err error) error {
	if err == nil {
		return nil
	}
	text := signedURL.ReplaceAllString(err.Error(), "$1")
	return cleaned{fault.Printable(strings.ReplaceAll(strings.TrimSpace(text), "\n", " ")), err}
}

type cleaned struct {
	text  string
	cause error
}

func (e cleaned) Error() string { return e.text }
func (e cleaned) Unwrap() error { return e.cause }
