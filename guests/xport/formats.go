package main

import (
	"strconv"
	"strings"

	sdk "github.com/fletchio/fletch/guests/sdk-go"
)

// SAS has only numbers and text, and a number's display format is all that marks it as a date or a
// time. Formats that show one part of a date, such as YEAR and MONTH, are left out: they are often
// put on plain years and months.
const (
	dateFormats = "DATE JULIAN MINGUO MONYY NENGO WEEKDATE WEEKDATX WORDDATE WORDDATX YYMON " +
		"B8601DA E8601DA IS8601DA EURDFDD EURDFDE EURDFMY EURDFWDX EURDFWKX NLDATE NLDATEL NLDATEM NLDATES NLDATEW"
	// Each of these may end in a letter that picks the separator.
	separatedDateFormats = "DDMMYY MMDDYY YYMMDD MMYY YYMM YYQ YYQR"
	datetimeFormats      = "DATETIME DATEAMPM MDYAMPM DTDATE DTMONYY DTWKDATX DTYEAR DTYYQC EURDFDT NLDATM NLDATMAP " +
		"B8601DN B8601DT B8601DX B8601DZ B8601LX E8601DN E8601DT E8601DX E8601DZ E8601LX IS8601DN IS8601DT IS8601DZ"
	timeFormats = "TIME TIMEAMPM TOD HHMM NLTIME NLTIMAP B8601TM B8601TZ B8601LZ E8601TM E8601TZ E8601LZ IS8601TM IS8601TZ IS8601LZ"
)

// formatName leaves out the width and decimals that some writers put in it. No name ends in a digit.
func formatName(format string) string { return strings.TrimRight(format, "0123456789.") }

// upper folds a SAS name, which is ASCII. The strings package would bring Unicode's tables with it.
func upper(name string) string {
	folded := []byte(name)
	for i, b := range folded {
		if b >= 'a' && b <= 'z' {
			folded[i] -= 'a' - 'A'
		}
	}
	return string(folded)
}

func typeOfFormat(format string) sdk.Type {
	name := upper(formatName(format))
	among := func(list, name string) bool { return strings.Contains(" "+list+" ", " "+name+" ") }
	switch last := len(name) - 1; {
	case name == "" || strings.Contains(name, " "):
	case among(dateFormats, name), among(separatedDateFormats, name),
		strings.Contains("BCDNPS", name[last:]) && among(separatedDateFormats, name[:last]):
		return sdk.Date32
	case among(datetimeFormats, name):
		return sdk.Timestamp
	case among(timeFormats, name):
		return sdk.Time
	}
	return sdk.Float64
}

// fullFormat spells a format as a SAS program does, as in DATE9. or 8.2.
func fullFormat(format string, width, decimals int) string {
	if format == formatName(format) {
		if width > 0 {
			format += strconv.Itoa(width)
		}
		if decimals > 0 {
			format += "." + strconv.Itoa(decimals)
		}
	}
	if format != "" && !strings.Contains(format, ".") {
		format += "."
	}
	return format
}
