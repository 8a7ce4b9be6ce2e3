package bigquery

import (
	"errors"
	"strings"
	"testing"

	"github.com/fletchio/fletch/codec"
)

func TestURIErrors(t *testing.T) {
	for rest, want := range map[string]string{
		"": "lacks its project", "p": "lacks its dataset", "p:d": "lacks its table", "p.d.": "lacks its table", "p:d.t.u": "a part too many",
		"p/d/t": "lacks its dataset", "P:d.t": `the project "P"`, "p:d-1.t": `the dataset "d-1"`, "p:d.t/": `the table "t/"`, "a_b.c:p:d.t": `the domain "a_b.c"`,
	} {
		if _, err := parseURI(codec.Host{}, "bq://"+rest); !errors.Is(err, codec.ErrInvalidArgument) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", rest, err, want)
		}
	}
}

// grant is the storage of a tenant that may reach one prefix.
type grant struct {
	codec.Storage
	prefix string
}

func (g grant) Check(uri string) error {
	if !strings.HasPrefix(uri, g.prefix) {
		return errors.New("denied")
	}
	return nil
}

// No ending changes what the start of a URI names.
func FuzzURI(f *testing.F) {
	for _, seed := range []string{"t", "d.t", "com:q.e.t", "x.com:q:e.t", "../t"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, ending string) {
		for start, want := range map[string]string{
			"bq://p:d.": "p/d/", "bq://p.d.": "p/d/", "bq://p:": "p/", "bq://p.": "p/", "bq://a.b:p:d.": "a.b:p/d/", "bq://a.b:p.d.": "a.b:p/d/", "bq://a.b:p.": "a.b:p/",
		} {
			at, err := parseURI(codec.Host{Storage: grant{prefix: start}}, start+ending)
			if path := at.project + "/" + at.dataset + "/" + at.table; err == nil && (!strings.HasPrefix(path, want) || strings.Count(path, "/") != 2) {
				t.Errorf("%q is %+v", start+ending, at)
			}
		}
	})
}
