package client

import "slices"

// object is a JSON object that keeps the order of its members and the bytes of
// their values. A model fills in arguments in the order of a schema's properties.
type object []member

type member struct {
	key   string
	value []byte
}

// parseObject returns false if text is not a JSON object.
func parseObject(text []byte) (o object, ok bool) {
	end := walkObject(text, skipSpace(text, 0), 0, func(key []byte, i int) int {
		end := skipValue(text, i, 1)
		if end != bad {
			o = append(o, member{string(unquote(key)), text[i:end]})
		}
		return end
	})
	return o, end != bad && skipSpace(text, end) == len(text)
}

// elements returns the values in a JSON array, and false if text is none.
func elements(text []byte) (values [][]byte, ok bool) {
	end := walkArray(text, 0, 0, func(i int) int {
		end := skipValue(text, i, 1)
		if end != bad {
			values = append(values, text[i:end])
		}
		return end
	})
	return values, end != bad
}

// get returns the value under key, or nil. The last of a repeated key wins, as in JavaScript.
func (o object) get(key string) []byte {
	for _, m := range slices.Backward(o) {
		if m.key == key {
			return m.value
		}
	}
	return nil
}

// text returns the string under key, or "".
func (o object) text(key string) string { return textOf(o.get(key)) }

func isString(value []byte) bool { return at(value, 0) == '"' }

func isObject(value []byte) bool { return at(value, skipSpace(value, 0)) == '{' }

func textOf(value []byte) string {
	if !isString(value) {
		return ""
	}
	return string(unquote(value))
}

func quote(text string) []byte { return appendString(make([]byte, 0, len(text)+len(text)/8+2), text) }

// encode leaves out the members whose value is nil.
func (o object) encode() []byte {
	size := 2
	for _, m := range o {
		size += len(m.key) + len(m.value) + len(`"":,`)
	}
	out := append(make([]byte, 0, size), '{')
	for _, m := range o {
		if m.value == nil {
			continue
		}
		if len(out) > 1 {
			out = append(out, ',')
		}
		out = append(append(appendString(out, m.key), ':'), m.value...)
	}
	return append(out, '}')
}

func encodeArray(values [][]byte) []byte {
	out := []byte{'['}
	for i, value := range values {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, value...)
	}
	return append(out, ']')
}
