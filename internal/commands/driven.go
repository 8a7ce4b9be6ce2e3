package commands

import (
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/fletchio/fletch/codec"
	"github.com/fletchio/fletch/internal/fault"
)

// The hidden flag and subcommand are for the Python package, which ships with its own binary. They are not kept stable.
const jsonErrorsFlag = "internal-json-errors"

var kindNames = map[error]string{
	codec.ErrNotFound: "not_found", codec.ErrExists: "exists", codec.ErrNoCodec: "no_codec", codec.ErrDuplicateCodec: "duplicate_codec",
	codec.ErrInvalidArgument: "invalid_argument", codec.ErrBadData: "bad_data", codec.ErrUnsupported: "unsupported",
	codec.ErrLimitExceeded: "limit_exceeded", codec.ErrCodecFault: "codec_fault", context.Canceled: "cancelled",
}

func reportJSON(w io.Writer, err error) {
	report := map[string]string{"kind": kindNames[fault.KindOf(err)], "message": err.Error()}
	if limit := (*codec.LimitError)(nil); errors.As(err, &limit) {
		report["limit"] = limit.Limit
	}
	if !errors.As(err, &failure{}) {
		report["kind"] = kindNames[codec.ErrInvalidArgument]
	}
	_ = json.NewEncoder(w).Encode(report) // There is nowhere left to say that this failed.
}

func driven(h *host) *cobra.Command {
	return group(&cobra.Command{Use: "internal", Hidden: true})
}
