package view

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
)

func (p *page) code(subject v1alpha1.Subject) {
	lines := p.highlight(body(subject))
	digits := len(strconv.Itoa(len(lines)))
	hanging := fmt.Sprintf("  %*s ┆ ", digits, "")
	for i, line := range lines {
		p.write(span{Faint, fmt.Sprintf("  %*d │ ", digits, i+1)}, hanging, line...)
	}
}

// body drops the newline that flintd puts before every Body, so that lines count as their author's did.
func body(subject v1alpha1.Subject) string { return strings.TrimPrefix(subject.Code, "\n") }

func (p *page) changes(before, after v1alpha1.Subject) {
	had, has := Asks(before), Asks(after)
	for _, ask := range had {
		if !slices.Contains(has, ask) {
			p.prose(span{Red, "  - "}, Red, ask)
		}
	}
	for _, ask := range has {
		if !slices.Contains(had, ask) {
			p.prose(span{Green, "  + "}, Green, ask)
		}
	}
	if slices.Equal(had, has) {
		p.prose(indent, Plain, "It asks for the same.")
	}
	switch {
	case before.BodyDigest == after.BodyDigest:
		p.prose(indent, Plain, "The code is the same.")
	case CodeFault(before) != "" || CodeFault(after) != "":
		p.prose(indent, Yellow, "The code differs, but one of the two requests does not hold it, so there is no diff.")
	default:
		p.diff(body(before), body(after))
	}
}

// diff is anchored on the lines that occur once, so it stays short and quick however many edits there are.
func (p *page) diff(before, after string) {
	margins := map[byte]span{'-': {Red, "  - "}, '+': {Green, "  + "}, ' ': {Plain, "    "}, '\\': {Faint, "  \\"}}
	_, hunks, _ := strings.Cut(string(diff.Diff("", []byte(before), "", []byte(after))), "\n+++ \n")
	for line := range strings.Lines(hunks) {
		if margin, ok := margins[line[0]]; ok {
			p.write(margin, "  ┆ ", span{margin.style, strings.TrimSuffix(line[1:], "\n")})
			continue
		}
		// A hunk starts with "@@ -LINE,COUNT +LINE,COUNT @@".
		_, to, _ := strings.Cut(line, "+")
		to, _, _ = strings.Cut(to, ",")
		p.write(indent, "", span{Faint, "@@ line " + to})
	}
}
