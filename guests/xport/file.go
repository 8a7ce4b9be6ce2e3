package main

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
)

// A transport file is a run of 80-byte records. Each section starts with a header record, and is
// padded with blanks to a whole record.
const (
	recordSize = 80

	headerPrefix = "HEADER RECORD*******"
	headerSuffix = "HEADER RECORD!!!!!!!"
	// headerSize is the length of the prefix, the name and the suffix. Numbers follow.
	headerSize = 48
)

// header is a section's name in version 5 and in version 8.
type header [2]string

var (
	libraryHeader    = header{"LIBRARY ", "LIBV8   "}
	memberHeader     = header{"MEMBER  ", "MEMBV8  "}
	descriptorHeader = header{"DSCRPTR ", "DSCPTV8 "}
	variablesHeader  = header{"NAMESTR ", "NAMSTV8 "}
	labelsHeader     = header{"LABELV8 ", "LABELV9 "} // Both belong to version 8.
	rowsHeader       = header{"OBS     ", "OBSV8   "}
)

func (h header) starts(data []byte) bool {
	return len(data) >= headerSize && string(data[:20]) == headerPrefix && string(data[28:headerSize]) == headerSuffix &&
		(string(data[20:28]) == h[0] || string(data[20:28]) == h[1])
}

// isSecond reports whether a record that h starts has the second of its names.
func (h header) isSecond(record []byte) bool { return string(record[20:28]) == h[1] }

type file struct {
	in     *bufio.Reader
	offset int64
}

const windowSize = 1024 * recordSize

func newFile(in io.Reader) *file { return &file{in: bufio.NewReaderSize(in, windowSize)} }

// peek is short only at the end of the file, since the host keeps storage errors from a codec.
func (f *file) peek(n int) []byte {
	data, _ := f.in.Peek(n)
	return data
}

func (f *file) skip(n int) {
	n, _ = f.in.Discard(n)
	f.offset += int64(n)
}

func (f *file) at(h header) bool { return h.starts(f.peek(headerSize)) }

// take returns a copy of the next n bytes of a header, which are at most 64 KiB.
func (f *file) take(n int) ([]byte, error) {
	data := bytes.Clone(f.peek(n))
	if f.skip(len(data)); len(data) < n {
		return nil, fmt.Errorf("byte %d: the file ends inside a header, so it is truncated", f.offset)
	}
	return data, nil
}

// expect takes a header record, and the given number of records after it.
func (f *file) expect(h header, following int) ([]byte, error) {
	start := f.offset
	data, err := f.take((1 + following) * recordSize)
	if err == nil && !h.starts(data) {
		return nil, fmt.Errorf("byte %d: expected the %s header record, and found %.28q; the file is damaged, perhaps by a transfer in text mode",
			start, trim([]byte(h[0])), data)
	}
	return data, err
}

func (f *file) padding() int { return int((recordSize - f.offset%recordSize) % recordSize) }

// data returns the next piece of a data set's rows, valid until the next call, or nothing at their
// end. No length is stored: they run to the end of the file or to the next data set.
func (f *file) data() []byte {
	window := f.peek(windowSize)
	end := len(window)
	if end == windowSize {
		end -= 3 * recordSize // endsData looks this far ahead.
	}
	for at := 0; at < end; at += recordSize {
		if window[at] == headerPrefix[0] && endsData(window[at:]) {
			end = at
		}
	}
	f.skip(end)
	return window[:end]
}

// endsData asks for two headers in their places, so that a value which quotes one is still a value.
// A library header comes where two files have been joined.
func endsData(data []byte) bool {
	then := func(records int, h header) bool {
		return len(data) < records*recordSize+headerSize || h.starts(data[records*recordSize:])
	}
	return memberHeader.starts(data) && then(1, descriptorHeader) || libraryHeader.starts(data) && then(3, memberHeader)
}

func (f *file) skipData() {
	for len(f.data()) > 0 {
	}
}

// trim drops the blanks, or the NULs of some writers, that fill out a text.
func trim(text []byte) []byte {
	const blanks = 0x2020202020202020
	end := len(text)
	for end >= 8 && binary.LittleEndian.Uint64(text[end-8:])&^blanks == 0 { // Most of a clinical file is blanks.
		end -= 8
	}
	for end > 0 && text[end-1]&^' ' == 0 {
		end--
	}
	return text[:end]
}

func blank(data []byte) bool { return len(bytes.TrimLeft(data, " ")) == 0 }
