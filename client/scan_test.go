package client

import (
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func agreesWithEncodingJSON(t rapid.TB, text []byte) {
	valid := json.Valid(text)
	if validJSON(text) != valid {
		t.Fatalf("encoding/json says that %q is valid: %t", text, valid)
	}
	var members map[string]json.RawMessage
	if o, ok := parseObject(text); ok != (json.Unmarshal(text, &members) == nil && members != nil) {
		t.Fatalf("parseObject(%q) = %t", text, ok)
	} else if ok {
		for key, want := range members {
			if got := o.get(key); string(got) != string(want) {
				t.Fatalf("%q in %q is %q, want %q", key, text, got, want)
			}
		}
	}
}

func TestTheScannerAgreesWithEncodingJSON(t *testing.T) {
	t.Parallel()
	const sample = `{"a\u00e9\n":[-0.5e+10,0,12E3,true,false,null,{},[ ],{"k" : 1.5, "\t":[2]}], "` + "long enough for several words: é ! # ] \x7f" + `":"\\\"\/"}`
	for i := range len(sample) {
		agreesWithEncodingJSON(t, []byte(sample[:i]))
		for c := range 256 {
			changed := []byte(sample)
			changed[i] = byte(c)
			agreesWithEncodingJSON(t, changed)
			// The last bytes of a text take another path than the rest.
			agreesWithEncodingJSON(t, append(changed, strings.Repeat(" ", blockSize)...))
		}
	}
	for _, depth := range []int{maxDepth, maxDepth + 1} {
		agreesWithEncodingJSON(t, []byte(strings.Repeat("[", depth)+strings.Repeat("]", depth)))
	}
	for gap := range 2*blockSize + 2 {
		for _, piece := range []string{`\"`, `\\`, `\\\"`, `\\"`, `\u00e9`, `\u00g9`, `\x`, `\\x`, `\n!#]`, "\t", `"`} {
			agreesWithEncodingJSON(t, []byte(`"\n`+strings.Repeat("a", gap)+piece+strings.Repeat("b", blockSize)+`"`))
		}
	}
	token := rapid.SampledFrom([]string{"[", "]", "{", "}", ",", ":", " ", `"a"`, `"a":`, "0", "1", "-", ".", "e", "true", "null"})
	rapid.Check(t, func(t *rapid.T) {
		tokens := rapid.SliceOf(token).Draw(t, "tokens")
		for i := range tokens {
			agreesWithEncodingJSON(t, []byte(strings.Join(tokens[i:], "")))
		}
	})
	// Long strings take another path than short ones.
	piece := rapid.SampledFrom([]string{"a", "é", strings.Repeat("x", 31), strings.Repeat("y", 300), `\"`, `\\`, `\n`, `\`, `"`, "\n", `\u12`, `","`})
	rapid.Check(t, func(t *rapid.T) {
		agreesWithEncodingJSON(t, []byte(`["`+strings.Join(rapid.SliceOf(piece).Draw(t, "pieces"), "")+`"]`))
	})
}

// FuzzAnswer feeds any bytes to everything that reads JSON by hand.
func FuzzAnswer(f *testing.F) {
	f.Add([]byte(`{"approvals":[{"id":"a","manifest":{"hosts":["a"]},"note":"\u2028"},1]}`))
	f.Add([]byte(`{"error":{"code":"timeout","message":"m","details":{"a":[1]}}}`))
	f.Add([]byte(`{"type":"object","properties":{"a":{"enum":[1,"b"],"items":[{"minItems":1}]}},"required":["a"],"additionalProperties":false}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		agreesWithEncodingJSON(t, text)
		c, _ := New("http://127.0.0.1", "token")
		rows, _, err := decodeRows(&answer{url: &c.base, status: 200, body: text})
		if err == nil && (rows == nil || !json.Valid(text)) {
			t.Fatalf("%q gave no error and rows %v", text, rows)
		}
		for format := range dialects {
			out, err := FormatTools([]Tool{{Name: "a", Description: string(text), Parameters: text, Result: text}}, format)
			// The wrapping adds a few levels to a schema's depth.
			if err == nil && len(text) < maxDepth && !json.Valid(out) {
				t.Fatalf("%s wrote %q", string(format), out)
			}
		}
	})
}
