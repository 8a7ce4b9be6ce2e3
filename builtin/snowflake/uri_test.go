package snowflake

import (
	"errors"
	"strings"
	"testing"

	"github.com/fletchio/fletch/codec"
)

func TestURIErrors(t *testing.T) {
	for rest, want := range map[string]string{
		"": "lacks its user", "u": "lacks its account", "u:/w/d/s/t": "lacks its account", "u:a": "lacks its warehouse",
		"u/a/w//s/t": "lacks its database", "u/a/w/d": "lacks its schema", "u:a/w/d/s": "lacks its table", "u/a/w/d/s/": "lacks its table",
		"u/a/w/d/s/t/": "goes on", "u:a/x/w/d/s/t": "goes on", "u/a/w/d/s/t\n": "control character",
		"u/host.example#/w/d/s/t": "an account has only", "u:a:1/w/d/s/t": "an account has only",
	} {
		if _, err := parseURI("snowflake://" + rest); !errors.Is(err, codec.ErrInvalidArgument) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", rest, err, want)
		}
	}
}

func TestURINames(t *testing.T) {
	got, err := parseURI(`SNOWFLAKE://me@corp.example:xy1.eu-west-1/wh/sales$1/"a ""b"""/Orders`)
	want := address{"me@corp.example", "xy1.eu-west-1", "wh", "SALES$1", `a "b"`, "Orders", "SNOWFLAKE://me@corp.example:xy1.eu-west-1/"}
	if err != nil || got != want {
		t.Errorf("got %+v, %v", got, err)
	}
}

// No ending changes what the start of a URI names.
func FuzzURI(f *testing.F) {
	for _, seed := range []string{"t", "../x/t", `x"."y`, "a:b", "/t"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, ending string) {
		for _, start := range []string{"snowflake://u/a/w/d/s/", "snowflake://u:a/w/d/s/"} {
			if at, err := parseURI(start + ending); err == nil && at != (address{"u", "a", "w", "D", "S", ending, start[:len("snowflake://u/a/")]}) {
				t.Errorf("%q is %+v", start+ending, at)
			}
		}
	})
}
