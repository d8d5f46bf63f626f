// Package view lays out requests for a terminal. It does no I/O, and every
// character that it emits on behalf of a request is a visible one.
package view

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/width"

	"github.com/flint-operator/flint-operator/internal/visible"
)

// Style is the parameters of an ANSI colour sequence.
type Style string

// The styles use the terminal's own palette, so they suit light and dark themes.
const (
	Plain   Style = ""
	Bold    Style = "1"
	Faint   Style = "2"
	Red     Style = "31"
	Green   Style = "32"
	Yellow  Style = "33"
	blue    Style = "34"
	magenta Style = "35"
	cyan    Style = "36"
	Alarm   Style = "1;31"
	// escaped tells a hidden character from the same escape typed out.
	escaped Style = "7;31"
)

// Screen is what the output is laid out for.
type Screen struct {
	Color bool
	// Width is where lines wrap. With 0 they do not.
	Width int
}

// Paint returns text in a style. The caller has made text visible.
func (s Screen) Paint(style Style, text string) string {
	if !s.Color || style == Plain || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}

type span struct {
	style Style
	text  string
}

// page collects rows.
type page struct {
	Screen
	rows []string
}

// write adds one line after a margin. It wraps the line itself, and starts each
// further row with hanging, so that padded text cannot pass for a row of ours.
func (p *page) write(margin span, hanging string, spans ...span) {
	var row strings.Builder
	row.WriteString(p.Paint(margin.style, margin.text))
	used := utf8.RuneCountInString(margin.text)
	for _, piece := range reveal(spans) {
		text, start := piece.text, 0
		for i, r := range text {
			if p.Width > 0 && used+cells(r) > p.Width {
				row.WriteString(p.Paint(piece.style, text[start:i]))
				p.rows = append(p.rows, row.String())
				row.Reset()
				row.WriteString(p.Paint(Faint, hanging))
				used, start = utf8.RuneCountInString(hanging), i
			}
			used += cells(r)
		}
		row.WriteString(p.Paint(piece.style, text[start:]))
	}
	p.rows = append(p.rows, row.String())
}

// reveal turns tabs into spaces, and each hidden character into an escape that stands out.
func reveal(spans []span) []span {
	shown := make([]span, 0, len(spans))
	for _, s := range spans {
		text := strings.ReplaceAll(strings.ToValidUTF8(s.text, "\ufffd"), "\t", "    ")
		for {
			at := strings.IndexFunc(text, visible.Hidden)
			if at < 0 {
				break
			}
			_, size := utf8.DecodeRuneInString(text[at:])
			shown = append(shown, span{s.style, text[:at]}, span{escaped, visible.Line(text[at : at+size])})
			text = text[at+size:]
		}
		shown = append(shown, span{s.style, text})
	}
	return shown
}

func cells(r rune) int {
	if r < utf8.RuneSelf {
		return 1
	}
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	}
	return 1
}

// prose adds a line that wraps between words, in line with the end of margin.
func (p *page) prose(margin span, style Style, text string) {
	hanging := strings.Repeat(" ", utf8.RuneCountInString(margin.text))
	for room := p.Width - len(hanging); room > 0 && len(text) > room; {
		at := strings.LastIndexByte(text[:room+1], ' ')
		if at <= 0 {
			break
		}
		p.write(margin, hanging, span{style, text[:at]})
		margin, text = span{text: hanging}, text[at+1:]
	}
	p.write(margin, hanging, span{style, text})
}

func (p *page) heading(text string) {
	p.rows = append(p.rows, "")
	p.prose(span{}, Bold, text)
}
