package client

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"math/bits"
	"unicode/utf8"
)

// This file finds the ends of JSON values and checks their syntax in one pass.
// encoding/json would cost several network round trips on a large result, only
// to hand the same bytes back. Every skip function takes the index of a value's
// first byte, and returns the index after its last, or bad.

const (
	bad = -1
	// maxDepth is encoding/json's own limit.
	maxDepth = 10000
)

func validJSON(b []byte) bool {
	end := skipValue(b, skipSpace(b, 0), 0)
	return end != bad && skipSpace(b, end) == len(b)
}

func skipSpace(b []byte, i int) int {
	for i < len(b) && b[i] <= ' ' && (b[i] == ' ' || b[i] == '\n' || b[i] == '\t' || b[i] == '\r') {
		i++
	}
	return i
}

func at(b []byte, i int) byte {
	if uint(i) < uint(len(b)) {
		return b[i]
	}
	return 0
}

func skipValue(b []byte, i, depth int) int {
	switch at(b, i) {
	case '"':
		return skipString(b, i)
	case '{':
		return walkObject(b, i, depth, nil)
	case '[':
		return walkArray(b, i, depth, nil)
	case 't':
		return skipWord(b, i, "true")
	case 'f':
		return skipWord(b, i, "false")
	case 'n':
		return skipWord(b, i, "null")
	}
	return skipNumber(b, i)
}

// walkObject skips an object. If visit is not nil, it is given each member's
// quoted key and the start of its value, and must skip that value.
func walkObject(b []byte, i, depth int, visit func(key []byte, i int) int) int {
	if at(b, i) != '{' || depth >= maxDepth {
		return bad
	}
	if i = skipSpace(b, i+1); at(b, i) == '}' {
		return i + 1
	}
	for at(b, i) == '"' {
		end := skipString(b, i)
		if end == bad {
			return bad
		}
		key := b[i:end]
		if i = skipSpace(b, end); at(b, i) != ':' {
			return bad
		}
		if i = skipSpace(b, i+1); visit != nil {
			i = visit(key, i)
		} else {
			i = skipValue(b, i, depth+1)
		}
		if i == bad {
			return bad
		}
		switch i = skipSpace(b, i); at(b, i) {
		case '}':
			return i + 1
		case ',':
			i = skipSpace(b, i+1)
		default:
			return bad
		}
	}
	return bad
}

// walkArray skips an array. If visit is not nil, it must skip each element.
func walkArray(b []byte, i, depth int, visit func(i int) int) int {
	if at(b, i) != '[' || depth >= maxDepth {
		return bad
	}
	if i = skipSpace(b, i+1); at(b, i) == ']' {
		return i + 1
	}
	for {
		if visit != nil {
			i = visit(i)
		} else {
			i = skipValue(b, i, depth+1)
		}
		if i == bad {
			return bad
		}
		switch i = skipSpace(b, i); at(b, i) {
		case ']':
			return i + 1
		case ',':
			i = skipSpace(b, i+1)
		default:
			return bad
		}
	}
}

func skipWord(b []byte, i int, word string) int {
	if end := i + len(word); end <= len(b) && string(b[i:end]) == word {
		return end
	}
	return bad
}

func skipNumber(b []byte, i int) int {
	if at(b, i) == '-' {
		i++
	}
	if at(b, i) == '0' {
		i++
	} else {
		i = skipDigits(b, i)
	}
	if at(b, i) == '.' {
		i = skipDigits(b, i+1)
	}
	if at(b, i)|0x20 == 'e' {
		if i++; at(b, i) == '+' || at(b, i) == '-' {
			i++
		}
		i = skipDigits(b, i)
	}
	return i
}

func skipDigits(b []byte, start int) int {
	i := start
	for at(b, i)-'0' <= 9 {
		i++
	}
	if i == start {
		return bad
	}
	return i
}

// special sets the top bit of the first byte in word that is a quote, a
// backslash or a control character. Later bytes may be marked wrongly.
func special(word uint64) uint64 {
	const ones = 0x0101010101010101
	// Flipping bit 1 moves the quote next to the control characters.
	return ((word ^ ones*2 - ones*0x21) | (word ^ ones*'\\' - ones)) &^ word & (ones * 0x80)
}

func skipString(b []byte, i int) int {
	for i++; ; {
		for i+8 <= len(b) {
			if mask := special(binary.LittleEndian.Uint64(b[i : i+8])); mask != 0 {
				i += bits.TrailingZeros64(mask) >> 3
				break
			}
			i += 8
		}
		switch c := at(b, i); {
		case c == '"':
			return i + 1
		case c < ' ':
			return bad
		case c != '\\':
			i++
		case shortEscape[at(b, i+1)]:
			i += 2
		case at(b, i+1) == 'u' && hexDigit[at(b, i+2)] && hexDigit[at(b, i+3)] && hexDigit[at(b, i+4)] && hexDigit[at(b, i+5)]:
			i += 6
		default:
			return bad
		}
	}
}

// Tables, because a processor cannot predict which escape comes next.
var shortEscape, hexDigit = byteSet(`"\/bfnrt`), byteSet("0123456789abcdefABCDEF")

func byteSet(members string) (set [256]bool) {
	for i := range len(members) {
		set[members[i]] = true
	}
	return set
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
