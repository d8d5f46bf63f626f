// Package visible makes an agent's text safe to show: every character that a
// terminal would act on, or that a reader could not see, is written as <U+XXXX>.
package visible

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Line returns s on one line, with hidden characters, tabs and newlines spelled out.
func Line(s string) string { return escape(s, Hidden) }

// Block is Line for text of several lines: it keeps newlines and tabs.
func Block(s string) string { return escape(s, hiddenInBlock) }

// IndexInBlock returns where the first character is that Block would spell out, or -1.
func IndexInBlock(s string) int { return strings.IndexFunc(s, hiddenInBlock) }

func hiddenInBlock(r rune) bool { return r != '\n' && r != '\t' && Hidden(r) }

// Hidden reports whether r is a control, invisible or direction-changing
// character, or a space other than U+0020.
func Hidden(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == 0x7f
	}
	const brailleBlank = 0x2800
	return !unicode.IsPrint(r) || r == brailleBlank ||
		unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// Clip cuts s to at most limit bytes of whole characters, ending in "..." if it was cut.
func Clip(s string, limit int) string {
	const mark = "..."
	if len(s) <= limit {
		return s
	}
	end := max(0, limit-len(mark))
	for end > 0 && !utf8.RuneStart(s[end]) {
		end--
	}
	return s[:end] + mark[:min(len(mark), max(0, limit))]
}

func escape(s string, hidden func(rune) bool) string {
	// A stray byte such as 0x9b starts a control sequence in some terminals.
	s = strings.ToValidUTF8(s, string(utf8.RuneError))
	if !strings.ContainsFunc(s, hidden) {
		return s
	}
	var out strings.Builder
	for _, r := range s {
		if hidden(r) {
			fmt.Fprintf(&out, "<U+%04X>", r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
