package sdk_test

import (
	"bufio"
	"fmt"
	"log"
	"strings"

	sdk "github.com/fletchio/fletch/guests/sdk-go"
)

// A text file as a table of one column, in both directions.
func Example() {
	decode := func(_ *sdk.Call, in *sdk.Input, table *sdk.TableWriter) error {
		if err := table.Begin(sdk.Schema{Fields: []sdk.Field{{Name: "line", Type: sdk.String}}}); err != nil {
			return err
		}
		lines := bufio.NewScanner(in)
		for number := 1; lines.Scan(); number++ {
			table.Column(0).AppendBytes(lines.Bytes())
			if err := table.EndRow(); err != nil {
				return fmt.Errorf("line %d: %w", number, err)
			}
		}
		return lines.Err()
	}
	encode := func(_ *sdk.Call, table *sdk.TableReader, out *bufio.Writer) error {
		if fields := table.Schema().Fields; len(fields) != 1 || fields[0].Type != sdk.String {
			return sdk.Errorf(sdk.ErrUnsupported, "the table must have one string column")
		}
		for batch := range table.Batches() {
			for row := range batch.Rows() {
				fmt.Fprintln(out, batch.Column(0).String(row))
			}
		}
		return nil
	}

	var host sdk.Host
	table, err := host.Decode(decode, []byte("one\ntwo\n"))
	if err != nil {
		log.Fatal(err)
	}
	file, err := host.Encode(encode, table)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%v %q\n", table.Rows, file)

	_, err = host.Decode(decode, []byte("one\nt\xffo\n"))
	fmt.Println(err)
	// Output:
	// [[one] [two]] "one\ntwo\n"
	// line 2: column "line": "t\xffo" is not UTF-8
}

func ExampleBuilder_EndNested() {
	decode := func(_ *sdk.Call, _ *sdk.Input, table *sdk.TableWriter) error {
		words := sdk.Field{Name: "words", Type: sdk.List, Children: []sdk.Field{{Name: "item", Type: sdk.String}}}
		if err := table.Begin(sdk.Schema{Fields: []sdk.Field{words}}); err != nil {
			return err
		}
		list := table.Column(0)
		for word := range strings.FieldsSeq("to be or not") {
			list.Child(0).AppendString(word)
		}
		list.EndNested()
		return table.EndRow()
	}
	table, err := sdk.Host{}.Decode(decode, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%q\n", table.Rows[0][0])
	// Output: ["to" "be" "or" "not"]
}
