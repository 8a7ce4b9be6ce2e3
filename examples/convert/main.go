// Command convert is the least program that embeds fletch: it copies a table from one file to another.
package main

import (
	"context"
	"log"
	"os"

	"github.com/fletchio/fletch"
	"github.com/fletchio/fletch/manifests"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: convert SRC DST")
	}
	if err := convert(context.Background(), os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func convert(ctx context.Context, src, dst string) error {
	eng, err := fletch.New(fletch.WithCodecFS(manifests.Shipped))
	if err != nil {
		return err
	}
	defer func() { _ = eng.Close() }()
	_, err = fletch.Copy(ctx, eng, fletch.At(dst), fletch.At(src))
	return err
}
