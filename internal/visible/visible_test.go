package visible

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestLineAndBlock(t *testing.T) {
	for text, want := range map[string]string{
		"plain é 日本 🙂":             "plain é 日本 🙂",
		"\x1b[2J\r":                "<U+001B>[2J<U+000D>",
		"a\u202eb\u200b\u00a0":     "a<U+202E>b<U+200B><U+00A0>",
		"\u3164\ufe0f\U000e0041":   "<U+3164><U+FE0F><U+E0041>",
		"// comment\u2028attack()": "// comment<U+2028>attack()",
		"\x9b\u009b":               "\ufffd<U+009B>",
	} {
		if Line(text) != want || Block(text) != want {
			t.Errorf("%q gave %q and %q, want %q", text, Line(text), Block(text), want)
		}
	}
	if Line("a\n\tb") != "a<U+000A><U+0009>b" || Block("a\n\tb") != "a\n\tb" {
		t.Errorf("got %q and %q", Line("a\n\tb"), Block("a\n\tb"))
	}
}

func TestClipKeepsWholeCharacters(t *testing.T) {
	const text = "aé日🙂aé日🙂"
	for limit := range len(text) + 1 {
		got := Clip(text, limit)
		if len(got) > limit || !utf8.ValidString(got) || !strings.HasPrefix(text, strings.TrimRight(got, ".")) || (got == text) != (limit == len(text)) {
			t.Errorf("Clip to %d gave %q", limit, got)
		}
	}
}
