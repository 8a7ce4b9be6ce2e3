package wasm

import (
	"fmt"
	"strconv"

	"github.com/fletchio/fletch/codec"
)

// bound is a fixed limit on a module's shape. Together they bound the time and memory that
// compiling and instantiating take, which no engine can interrupt. docs/security.md lists them.
type bound struct {
	name string
	most int
}

var (
	boundTypes          = bound{"types", 5_000}
	boundParams         = bound{"parameters", 128}
	boundResults        = bound{"results", 16}
	boundImports        = bound{"imports", 200}
	boundFunctions      = bound{"functions", 50_000}
	boundTables         = bound{"tables", 8}
	boundTableEntries   = bound{"table_entries", 100_000}
	boundElements       = bound{"elements", 100_000}
	boundGlobals        = bound{"globals", 1_000}
	boundExports        = bound{"exports", 10_000}
	boundExportName     = bound{"export_name", 1_000}
	boundDataSegments   = bound{"data_segments", 100_000}
	boundSegments       = bound{"segments", 1_000}
	boundLocals         = bound{"locals", 10_000}
	boundNesting        = bound{"nesting", 10_000}
	boundFunctionSize   = bound{"function_size", 1 << 20}
	boundFunctionWeight = bound{"function_weight", 4_000_000}
	boundModuleWeight   = bound{"module_weight", 30_000_000}
)

// MaxPages is the most memory that a guest can have. wazero keeps the size in 32 bits, so the last page is left out.
const MaxPages = 1<<16 - 1

// PageSize is the size of a page of linear memory.
const PageSize = 64 << 10

// mostName is how much of a function's name is kept for stack traces.
const mostName = 200

func (b bound) check(c *cursor, n int) int {
	if n > b.most {
		limit := &codec.LimitError{Limit: b.name, Value: strconv.Itoa(b.most), Remedy: "it is fixed"}
		panic(fmt.Errorf("the module, with %d at byte %d, is %w", n, c.at, limit))
	}
	return n
}

// shape is what the cost of compiling one function depends on.
type shape struct {
	// steps is the instructions, counted with their operands where those have no fixed number.
	steps int
	// edges is the ways from one basic block to another.
	edges int
	// variables is the locals, and operands the most values that the operand stack may hold.
	variables, operands int
	calls               int
}

// weight estimates the work of compiling a function, in units of about one plain instruction.
// Compilers track each live value through each block, and some of their passes are quadratic.
func (s shape) weight(globals int) int {
	return 50 + globals + s.steps + 8*s.edges + s.calls*globals/4 +
		s.edges*(s.variables+s.operands)/8 + s.edges*s.edges/1024 + s.steps*(s.variables+s.operands)/256
}

// frame estimates the bytes of native stack that a call takes, any value being free to spill.
func (s shape) frame() int { return 64 + 16*s.variables + 4*s.steps }
