package client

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
	for uint(i) < uint(len(b)) && isSpace[b[i]] {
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

// skipValue is one function with a label for each state, because a call for each
// token is slow on small records.
func skipValue(b []byte, i, depth int) int {
	// closer ends the innermost open array or object, and outer holds those around it.
	closer, outer := byte(0), make([]byte, 0, 32)
value:
	switch c := at(b, i); {
	case c == '"':
		if i = skipPlain(b, i+1); at(b, i) == '"' {
			i++
		} else {
			i = endString(b, i)
		}
	case c-'1' < 9:
		if i = skipDigits(b, i); at(b, i) == '.' || at(b, i)|0x20 == 'e' {
			i = endNumber(b, i)
		}
	case c == '{' || c == '[':
		if depth+len(outer) >= maxDepth {
			return bad
		}
		// In ASCII, each closing bracket is two after its opening one.
		closer, outer = c+2, append(outer, closer)
		if i = skipSpace(b, i+1); at(b, i) != closer {
			goto item
		}
	case c == 't':
		i = skipWord(b, i, "true")
	case c == 'f':
		i = skipWord(b, i, "false")
	case c == 'n':
		i = skipWord(b, i, "null")
	case isSpace[c]:
		i = skipSpace(b, i)
		goto value
	default:
		i = skipNumber(b, i)
	}
	for closer != 0 {
		c := at(b, i)
		switch i++; {
		case c == ',':
			goto item
		case c == closer:
			closer, outer = outer[len(outer)-1], outer[:len(outer)-1]
		case !isSpace[c]:
			return bad
		}
	}
	return i

item:
	if closer == ']' {
		goto value
	}
	if i = seek(b, i, '"'); i == bad {
		return bad
	}
	if i = skipPlain(b, i+1); at(b, i) == '"' {
		i++
	} else {
		i = endString(b, i)
	}
	if i = seek(b, i, ':'); i == bad {
		return bad
	}
	i++
	goto value
}

// seek returns the index of c, which must come next but for white space.
func seek(b []byte, i int, c byte) int {
	if at(b, i) != c {
		if i = skipSpace(b, i); at(b, i) != c {
			return bad
		}
	}
	return i
}

// walkObject skips an object. visit is given each member's quoted key and the
// start of its value, and must skip that value.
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
		if i = visit(key, skipSpace(b, i+1)); i == bad {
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

// walkArray skips an array. visit must skip each element.
func walkArray(b []byte, i, depth int, visit func(i int) int) int {
	if at(b, i) != '[' || depth >= maxDepth {
		return bad
	}
	if i = skipSpace(b, i+1); at(b, i) == ']' {
		return i + 1
	}
	for {
		if i = visit(i); i == bad {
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
	return endNumber(b, i)
}

// endNumber skips a number's fraction and exponent, if it has them.
func endNumber(b []byte, i int) int {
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

var (
	isSpace       = byteSet(" \t\r\n")
	isShortEscape = byteSet(`"\/bfnrt`)
	isHex         = byteSet("0123456789abcdefABCDEF")
)

func byteSet(members string) (set [256]bool) {
	for i := range len(members) {
		set[members[i]] = true
	}
	return set
}
