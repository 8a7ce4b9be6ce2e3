package commands

import (
	"github.com/fletchio/fletch"
	"github.com/fletchio/fletch/builtin/bigquery"
	"github.com/fletchio/fletch/builtin/snowflake"
	_ "github.com/fletchio/fletch/internal/snowflakecache" // Starting the command must leave nothing on disk.
	"github.com/fletchio/fletch/manifests"
)

// linked lists the opt-in clouds and codecs that the command has.
func linked() []fletch.EngineOption {
	return []fletch.EngineOption{
		fletch.WithCodecFS(manifests.Shipped),
		fletch.WithCodec(snowflake.Codec(snowflake.Config{})),
		fletch.WithCodec(bigquery.Codec(bigquery.Config{})),
	}
}
