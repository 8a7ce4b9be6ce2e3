package main

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// number reads an IBM hexadecimal float of 2 to 8 bytes: a sign, a power of 16 biased by 64, and a
// fraction whose missing bytes are zero. A missing value has a tag instead: '.', '_' or 'A' to 'Z'.
func number(cell []byte) (value float64, tag byte) {
	var word uint64
	if len(cell) == 8 {
		word = binary.BigEndian.Uint64(cell)
	} else {
		for i, b := range cell {
			word |= uint64(b) << (56 - 8*i)
		}
	}
	const signBit = 1 << 63
	sign, fraction := word&signBit, word&(1<<56-1)
	if fraction == 0 {
		if first := cell[0]; first == '.' || first == '_' || first >= 'A' && first <= 'Z' {
			return 0, first
		}
		return math.Float64frombits(sign), 0
	}
	if word|signBit == math.MaxUint64 { // Writers store an infinity, or any overflow, as the greatest number.
		return math.Float64frombits(sign | 0x7FF<<52), 0
	}
	// Bits beyond a double's 53 are dropped and not rounded, as other readers do. Every exponent fits.
	length := bits.Len64(fraction)
	exponent := 4*(int(cell[0]&0x7F)-64) - 56 + length - 1
	return math.Float64frombits(sign | uint64(exponent+1023)<<52 | fraction<<(65-length)>>12), 0
}
