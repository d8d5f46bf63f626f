package notify

import (
	"strings"
	"unicode"

	"github.com/flint-operator/flint-operator/internal/visible"
)

// inert rewrites an agent's text, cut to limit bytes, so that no chat program
// finds a mention, a link or the end of a code span in it. It keeps only what is
// known to be harmless, since receivers differ and Slack links even a bare host name.
func inert(text string, limit int) string {
	var out strings.Builder
	for _, r := range visible.Clip(visible.Line(text), limit) {
		switch {
		case unicode.IsLetter(r), unicode.IsDigit(r), strings.ContainsRune(` ,;-_/+='"()?`, r):
			out.WriteRune(r)
		case r == '.', r == ':':
			out.WriteString("(" + string(r) + ")")
		case r == '@':
			out.WriteString("(at)")
		case r == '<', r == '[':
			out.WriteByte('(')
		case r == '>', r == ']':
			out.WriteByte(')')
		default:
			out.WriteByte('?')
		}
	}
	return out.String()
}
