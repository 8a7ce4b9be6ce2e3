package fletch_test

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const module = "github.com/fletchio/fletch"

func goList(t *testing.T, args ...string) []string {
	out, err := exec.Command("go", append([]string{"list"}, args...)...).Output()
	require.NoError(t, err)
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

// TestLayers holds the packages to the table in docs/architecture.md. Any of them but a guest may also use internal.
func TestLayers(t *testing.T) {
	allowed := map[string][]string{
		".":         {"codec", "registry", "storage", "builtin", "manifests", "runtime"},
		"abi":       {},
		"codec":     {},
		"registry":  {"codec"},
		"storage":   {"codec"},
		"builtin":   {"codec", "storage"},
		"manifests": {"abi", "codec"},
		"runtime":   {"abi", "codec", "manifests"},
		"guests":    {},
		"assets":    {".", "codec"},
		"internal":  {"abi", "codec", "registry", "guests"},
	}
	top := func(path string) string { return strings.Split(strings.TrimPrefix(path+"/.", module+"/"), "/")[0] }
	for _, line := range goList(t, "-tags=wasmtime", "-f", "{{.ImportPath}} {{join .Imports ` `}}", "./...") {
		paths := strings.Fields(line)
		from := top(paths[0])
		if from == "cmd" || from == "examples" || from == "tests" || paths[0] == module+"/internal/commands" || strings.HasSuffix(paths[0], "test") && from != "codec" {
			continue
		}
		require.Contains(t, allowed, from)
		for _, path := range paths[1:] {
			if !strings.HasPrefix(path, module) {
				require.False(t, from == "guests" && strings.Contains(path, "."), "%s imports %s", paths[0], path)
			} else if to := top(path); to != from && (to != "internal" || from == "guests" || from == "abi") {
				require.True(t, slices.Contains(allowed[from], to), "%s imports %s", paths[0], path)
			}
		}
	}
}

func TestTheRootLinksNothingOptIn(t *testing.T) {
	optIn := regexp.MustCompile(`aws-sdk|Azure/|cloud\.google\.com/go/(storage|bigquery)|snowflake|bigquery|wasmtime|cobra|/delta$|storage/(s3|gcs|azure)`)
	linked := goList(t, "-deps", ".")
	require.Contains(t, linked, module+"/runtime")
	for _, path := range linked {
		require.NotRegexp(t, optIn, path)
	}
}
