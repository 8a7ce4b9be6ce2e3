// Command literal is the Go side of test_flyte.py.
//
//	literal write SRC RAW_PREFIX FORMAT    stores a table with no URI, and prints its literal
//	literal read                           takes a literal on standard input, and prints its rows as an Arrow stream
package main

import (
	"context"
	"io"
	"log"
	"os"

	"github.com/fletchio/fletch"
)

func main() {
	run := read
	if os.Args[1] == "write" {
		run = write
	}
	if err := run(context.Background(), os.Args[2:]); err != nil {
		log.Fatal(err)
	}
}

func write(ctx context.Context, args []string) error {
	eng, err := fletch.New(fletch.WithRawPrefix(args[1]))
	if err != nil {
		return err
	}
	stored, err := fletch.Copy(ctx, eng, fletch.Frame{Format: args[2], Hash: "a hash"}, fletch.At(args[0]))
	if err != nil {
		return err
	}
	literal, err := stored.FlyteLiteral()
	if err == nil {
		_, err = os.Stdout.Write(literal)
	}
	return err
}

func read(ctx context.Context, _ []string) error {
	eng, err := fletch.New()
	if err != nil {
		return err
	}
	literal, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	src, err := fletch.FromFlyteLiteral(literal)
	if err == nil {
		_, err = fletch.Copy(ctx, eng, fletch.ToWriter(os.Stdout, "arrows"), src)
	}
	return err
}
