package client

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"math/bits"
	"unicode/utf8"
)

// blockSize is how many bytes have a bit each in a uint64.
const blockSize = 64

func skipString(b []byte, i int) int {
	if i = skipPlain(b, i+1); at(b, i) == '"' {
		return i + 1
	}
	return endString(b, i)
}

// special sets the top bit of each byte of word that is a quote, a backslash or
// a control character. After the first of those, it may also mark other bytes.
func special(word uint64) uint64 {
	const ones = 0x0101010101010101
	// Flipping bit 1 moves the quote next to the control characters.
	return ((word ^ ones*2 - ones*0x21) | (word ^ ones*'\\' - ones)) &^ word & (ones * 0x80)
}

// skipPlain stops at the first special byte, or sooner near the end of b.
func skipPlain(b []byte, i int) int {
	for ; i+8 <= len(b); i += 8 {
		if marks := special(binary.LittleEndian.Uint64(b[i : i+8])); marks != 0 {
			return i + bits.TrailingZeros64(marks)>>3
		}
	}
	return i
}

// endString skips the rest of a string. It marks a block at a time, since a
// processor cannot predict which word will hold the next escape.
func endString(b []byte, i int) int {
	for i < len(b) {
		start := i
		i += blockSize
		var marks uint64
		if i <= len(b) {
			w := (*[blockSize]byte)(b[start:])
			marks = packed(w[0:]) | packed(w[8:])<<8 | packed(w[16:])<<16 | packed(w[24:])<<24 |
				packed(w[32:])<<32 | packed(w[40:])<<40 | packed(w[48:])<<48 | packed(w[56:])<<56
		} else {
			// Each of the last few bytes is looked at.
			marks = 1<<(len(b)-start) - 1
		}
		for marks != 0 {
			first := marks & -marks
			j := start + bits.TrailingZeros64(marks)
			marks ^= first
			switch c := b[j]; {
			case c == '\\' && isShortEscape[at(b, j+1)]:
				// An escaped quote or backslash is passed over, in this block or the next.
				if marks &^= first << 1; j+1 == i {
					i++
				}
			case c == '"':
				return j + 1
			case c < ' ', c == '\\' && !isUnicodeEscape(b[j:]):
				return bad
			}
		}
	}
	return bad
}

func isUnicodeEscape(b []byte) bool {
	return len(b) >= 6 && b[1] == 'u' && isHex[b[2]] && isHex[b[3]] && isHex[b[4]] && isHex[b[5]]
}

// packed is special with one bit for each of the first eight bytes of b.
func packed(b []byte) uint64 {
	// The product has the eight marks side by side in its top byte.
	return special(binary.LittleEndian.Uint64(b)) * 0x0002040810204081 >> 56
}

// unquote returns the text of a valid JSON string. It may point into quoted.
func unquote(quoted []byte) []byte {
	if inner := quoted[1 : len(quoted)-1]; bytes.IndexByte(inner, '\\') < 0 && utf8.Valid(inner) {
		return inner
	}
	var text string
	_ = json.Unmarshal(quoted, &text) // the syntax has been checked
	return []byte(text)
}
