package view

import (
	"strings"
	"unicode/utf8"

	"github.com/flint-operator/flint-operator/internal/visible"
)

// Table lays out rows in columns, like kubectl. Its columns only ever widen, so
// that the rows of a watch line up with those before them.
type Table struct {
	Screen
	// PhaseColumn is the column that is coloured.
	PhaseColumn int
	widths      []int
}

// Format returns rows as lines of text. It makes their cells visible, in place.
func (t *Table) Format(rows ...[]string) string {
	for _, row := range rows {
		for i, cell := range row {
			if i == len(t.widths) {
				t.widths = append(t.widths, 0)
			}
			if row[i] = visible.Line(cell); cell == "" {
				row[i] = "<none>"
			}
			t.widths[i] = max(t.widths[i], utf8.RuneCountInString(row[i]))
		}
	}
	var out strings.Builder
	for _, row := range rows {
		for i, cell := range row {
			style := Plain
			if i == t.PhaseColumn {
				style = PhaseStyle(cell)
			}
			out.WriteString(t.Paint(style, cell))
			if i < len(row)-1 {
				out.WriteString(strings.Repeat(" ", t.widths[i]-utf8.RuneCountInString(cell)+3))
			}
		}
		out.WriteByte('\n')
	}
	return out.String()
}
