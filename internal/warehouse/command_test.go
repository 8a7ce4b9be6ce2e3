package warehouse_test

import (
	"flag"
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/fletchio/fletch/internal/bigquerytest"
	"github.com/fletchio/fletch/internal/commands"
	"github.com/fletchio/fletch/internal/snowflaketest"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	testscript.Main(m, map[string]func(){"fletch": func() { os.Exit(commands.Main()) }})
}

func TestCommand(t *testing.T) {
	servers := []map[string]string{snowflaketest.Start(t).Environment(), bigquerytest.Start(t).Environment()}
	testscript.RunT(serial{t}, testscript.Params{Dir: "testdata", Setup: func(env *testscript.Env) error {
		for _, server := range servers {
			for name, value := range server {
				env.Setenv(name, value)
			}
		}
		return nil
	}})
}

// serial runs scripts one by one, as a test that has set environment variables must.
type serial struct{ *testing.T }

func (serial) Parallel()     {}
func (serial) Verbose() bool { return testing.Verbose() }

func (s serial) Run(name string, run func(testscript.T)) {
	s.T.Run(name, func(t *testing.T) { run(serial{t}) })
}
