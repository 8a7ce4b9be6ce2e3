package main

import (
	"fmt"
	"unicode/utf8"
)

// charset turns the file's text into UTF-8. A transport file does not record its encoding.
type charset struct {
	// upper has the characters of the bytes from 0x80, or is nil for UTF-8.
	upper   []rune
	scratch []byte
}

func newCharset(name string) *charset {
	if name != "latin-1" && name != "cp1252" {
		return &charset{}
	}
	upper := make([]rune, 128)
	for i := range upper {
		upper[i] = rune(0x80 + i)
	}
	if name == "cp1252" {
		copy(upper, []rune("€\u0081‚ƒ„…†‡ˆ‰Š‹Œ\u008dŽ\u008f\u0090‘’“”•–—˜™š›œ\u009džŸ"))
	}
	return &charset{upper: upper}
}

// decode returns text that is valid until the next call.
func (c *charset) decode(text []byte) ([]byte, error) {
	if c.upper == nil {
		if !utf8.Valid(text) {
			return nil, fmt.Errorf("%.60q is not UTF-8; set the option encoding, which for SAS on Windows is cp1252", text)
		}
		return text, nil
	}
	c.scratch = c.scratch[:0]
	for _, b := range text {
		if b < utf8.RuneSelf {
			c.scratch = append(c.scratch, b)
		} else {
			c.scratch = utf8.AppendRune(c.scratch, c.upper[b-utf8.RuneSelf])
		}
	}
	return c.scratch, nil
}
