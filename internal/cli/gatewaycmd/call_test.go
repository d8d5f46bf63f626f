package gatewaycmd

import (
	"strings"
	"testing"
)

func TestArgumentsMustBeOneObject(t *testing.T) {
	for given, want := range map[string]string{
		"\ufeff{\"a\": 1}\r\n": "",
		`{"a": }`:              "at byte 6",
		`{"a": 1} {}`:          "at byte 9",
		"{\"a\": \"\xff\"}":    "invalid UTF-8",
		`[1]`:                  "must be one JSON object",
		`null`:                 "must be one JSON object",
		``:                     "must be one JSON object",
	} {
		_, err := new(options).arguments("", []string{given})
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", given, err, want)
		}
	}
}
