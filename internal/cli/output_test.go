package cli

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestJSONHidesNothingAndKeepsNumbers(t *testing.T) {
	got, err := marshalJSON(json.RawMessage("{\"b\":[12345678901234567890.10],\"a\":\"<é\u202e\U000e0041\x9b\"}"))
	want := `{
    "b": [
        12345678901234567890.10
    ],
    "a": "<é\u202e\udb40\udc41` + "\ufffd" + `"
}
`
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}
