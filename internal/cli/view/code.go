package view

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
)

func (p *page) code(subject v1alpha1.Subject) {
	lexer := javaScript
	if subject.ToolBinding != "" {
		lexer = programText
	}
	lines := p.highlight(lexer, body(subject))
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
	case CodeFault(before) != "" || CodeFault(after) != "" || !p.diff(body(before), body(after)):
		p.prose(indent, Yellow, "The code differs, but one of the two requests does not hold it, so there is no diff.")
	}
}

func (p *page) diff(before, after string) bool {
	unified, err := udiff.ToUnifiedDiff("", "", before, udiff.Lines(before, after), 2)
	if err != nil {
		return false
	}
	margins := map[udiff.OpKind]span{udiff.Delete: {Red, "  - "}, udiff.Insert: {Green, "  + "}, udiff.Equal: {Plain, "    "}}
	for _, hunk := range unified.Hunks {
		p.write(indent, "", span{Faint, fmt.Sprintf("@@ line %d", hunk.ToLine)})
		for _, line := range hunk.Lines {
			margin := margins[line.Kind]
			p.write(margin, "  ┆ ", span{margin.style, strings.TrimSuffix(line.Content, "\n")})
		}
	}
	return true
}
