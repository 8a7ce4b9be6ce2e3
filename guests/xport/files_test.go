package main

import (
	"encoding/binary"
	"fmt"
	"math"
	"strings"
)

// dataSet is written as SAS's technical note TS-140 and its version 8 sequel lay it out.
type dataSet struct {
	name, label string
	v8, counted bool
	vms         bool
	columns     []testColumn
	rows        []string
}

type testColumn struct {
	name, label, format string
	text                bool
	size                int
}

func fit(text string, size int) string { return (text + strings.Repeat(" ", size))[:size] }

func padded(section string) string {
	return fit(section, (len(section)+recordSize-1)/recordSize*recordSize)
}

func shorts(values ...int) string {
	var data []byte
	for _, value := range values {
		data = binary.BigEndian.AppendUint16(data, uint16(value))
	}
	return string(data)
}

func headerRecord(h header, second bool, numbers string) string {
	name := h[0]
	if second {
		name = h[1]
	}
	return padded(headerPrefix + name + headerSuffix + numbers)
}

var zeros = strings.Repeat("0", 30)

func library(sets ...dataSet) []byte {
	file := headerRecord(libraryHeader, sets[0].v8, zeros) + padded("SAS     SAS     SASLIB  9.4") + padded("01JAN20:00:00:00")
	for _, set := range sets {
		file += set.headers() + padded(strings.Join(set.rows, ""))
	}
	return []byte(file)
}

func (d dataSet) headers() string {
	entrySize, nameSize, count := 140, 8, zeros
	if d.vms {
		entrySize = 136
	}
	if d.v8 {
		nameSize = 32
	}
	if d.counted {
		count = fmt.Sprintf("%15d", len(d.rows))
	}
	var entries, labels, formats string
	v9 := false
	for i, c := range d.columns {
		kind := 1
		if c.text {
			kind = 2
		}
		entry := shorts(kind, 0, c.size, i+1) + fit(c.name, 8) + fit(c.label, 40) + fit(c.format, 8) + shorts(0, 0, 0, 0) + fit("", 8) + shorts(0, 0, 0, 0)
		entries += fit(entry+c.name, entrySize)
		if v9 = v9 || len(c.format) > 8; len(c.label) > 40 || len(c.format) > 8 {
			labels += shorts(i+1, len(c.name), len(c.label)) + c.name + c.label
			formats += shorts(i+1, len(c.name), len(c.label), len(c.format), 2) + c.name + c.label + c.format + "8."
		}
	}
	if v9 {
		labels = formats
	}
	if labels != "" {
		labels = headerRecord(labelsHeader, v9, "1") + padded(labels)
	}
	return headerRecord(memberHeader, d.v8, fmt.Sprintf("%020d%010d", 160, entrySize)) + headerRecord(descriptorHeader, d.v8, zeros) +
		padded("SAS     "+fit(d.name, nameSize)+"SASDATA") + padded(fit("", 32)+fit(d.label, 40)) +
		headerRecord(variablesHeader, d.v8, fmt.Sprintf("%010d%020d", len(d.columns), 0)) + padded(entries) +
		labels + headerRecord(rowsHeader, d.v8, count)
}

// ibm encodes by arithmetic, where the codec decodes by moving bits.
func ibm(value float64) string {
	if value == 0 {
		return string(make([]byte, 8))
	}
	first := 64
	if value < 0 {
		first, value = first+128, -value
	}
	for ; value >= 1; value /= 16 {
		first++
	}
	for ; value < 1.0/16; value *= 16 {
		first--
	}
	return string(binary.BigEndian.AppendUint64(nil, uint64(first)<<56|uint64(math.Ldexp(value, 56))))
}

func missing(tag byte) string { return string([]byte{0: tag, 7: 0}) }
