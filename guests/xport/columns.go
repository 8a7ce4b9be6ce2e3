package main

import (
	"fmt"
	"math"
	"strconv"

	sdk "github.com/fletchio/fletch/guests/sdk-go"
)

// column takes one variable's bytes from each row.
type column struct {
	start, end int
	append     func(to *sdk.Builder, cell []byte) error
}

// tagSuffix ends the name of the column that says which missing value a number has.
const tagSuffix = "_missing"

// plan returns the schema of the wanted columns, and a column for each field.
func plan(call *sdk.Call, opts options, m *member) (schema sdk.Schema, columns []column, err error) {
	text := func(place string, raw []byte) string {
		decoded, bad := opts.charset.decode(raw)
		if bad != nil && err == nil {
			err = fmt.Errorf("%s: %w", place, bad)
		}
		return string(decoded)
	}
	add := func(field sdk.Field, v variable, appendCell func(*sdk.Builder, []byte) error) {
		if call.Wants(field.Name) {
			schema.Fields, columns = append(schema.Fields, field), append(columns, column{v.start, v.end, appendCell})
		}
	}
	schema.Metadata = metadata("sas.member", text("the data set's name", m.name), "label", text("the data set's label", m.label))
	names := map[string]bool{}
	for i, v := range m.variables {
		name := text("the name of variable "+strconv.Itoa(i+1), v.name)
		format := fullFormat(text("the format of "+name, v.format), v.formatWidth, v.formatDecimals)
		field := sdk.Field{Name: name, Type: sdk.String, Nullable: true, Metadata: metadata("label", text("the label of "+name, v.label), "sas.format", format)}
		names[name] = true
		if !v.numeric {
			add(field, v, opts.charset.appendText)
			continue
		}
		if field.Type = sdk.Float64; opts.dates {
			field.Type = typeOfFormat(format)
		}
		if field.Type == sdk.Time || field.Type == sdk.Timestamp {
			field.Unit = sdk.Microsecond
		}
		add(field, v, numberAppender(field.Type, format))
		if opts.tags {
			add(sdk.Field{Name: name + tagSuffix, Type: sdk.String, Nullable: true}, v, appendTag)
		}
	}
	for _, v := range m.variables {
		if name := text("a name", v.name); opts.tags && v.numeric && names[name+tagSuffix] {
			return schema, nil, sdk.Errorf(sdk.ErrInvalidOption, "option missing_tags: the file already has a variable %s", name+tagSuffix)
		}
	}
	return schema, columns, err
}

// metadata takes keys and values in turn, and leaves out those that are empty.
func metadata(pairs ...string) map[string]string {
	kept := map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			kept[pairs[i]] = pairs[i+1]
		}
	}
	return kept
}

func (c *charset) appendText(to *sdk.Builder, cell []byte) error {
	text, err := c.decode(trim(cell))
	to.AppendBytes(text)
	return err
}

func appendTag(to *sdk.Builder, cell []byte) error {
	switch _, tag := number(cell); tag {
	case 0:
		to.AppendNull()
	case '.':
		to.AppendString(".")
	default:
		to.AppendBytes([]byte{'.', tag})
	}
	return nil
}

func appendFloat(to *sdk.Builder, cell []byte) error {
	if value, tag := number(cell); tag == 0 {
		to.AppendFloat(value)
	} else {
		to.AppendNull()
	}
	return nil
}

// SAS counts days and seconds from 1960.
const (
	day      = 86400
	unixDays = 3653
	// The years 1 to 9999. A number outside them was not meant as a date.
	firstDay, endDay = -715509, 2936550
)

func numberAppender(t sdk.Type, format string) func(*sdk.Builder, []byte) error {
	var low, end float64
	var what string
	var convert func(float64) int64
	switch t {
	case sdk.Date32:
		low, end, what = firstDay, endDay, "a date in the years 1 to 9999"
		convert = func(days float64) int64 { return int64(math.Floor(days)) - unixDays }
	case sdk.Timestamp:
		low, end, what = firstDay*day, endDay*day, "a datetime in the years 1 to 9999"
		convert = func(seconds float64) int64 { return microseconds(seconds) - unixDays*day*1e6 }
	case sdk.Time:
		low, end, what = 0, day, "a time of day"
		convert = func(seconds float64) int64 { return min(microseconds(seconds), day*1e6-1) }
	default:
		return appendFloat
	}
	return func(to *sdk.Builder, cell []byte) error {
		switch value, tag := number(cell); {
		case tag != 0:
			to.AppendNull()
		case value >= low && value < end:
			to.AppendInt(convert(value))
		default:
			return sdk.Errorf(sdk.ErrUnsupported, "%s has the format %s but is not %s; the option dates=false reads it as a number",
				strconv.FormatFloat(value, 'g', 16, 64), format, what)
		}
		return nil
	}
}

// microseconds scales the fraction apart, since the whole product may need more than 53 bits.
func microseconds(seconds float64) int64 {
	whole := math.Floor(seconds)
	return int64(whole)*1e6 + int64(math.Round((seconds-whole)*1e6))
}
