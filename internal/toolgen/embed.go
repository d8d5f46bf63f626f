package toolgen

import (
	"fmt"
	"strings"
	"unicode/utf16"

	"github.com/go-json-experiment/json"
)

// embed writes the listing with one entry a line, so that a diff shows which changed.
// It is one literal, since gofmt takes quadratic time over a sum of many.
func (g *generator) embed() error {
	tools, err := jsonLines(g.Tools)
	if err != nil {
		return err
	}
	types, err := jsonLines(g.Types)
	if err != nil {
		return err
	}
	g.printf("const toolsListing = `{\"tools\":[%s\n],\"types\":[%s\n]}`\n", tools, types)
	return nil
}

// jsonLines escapes what a Go literal in backquotes cannot hold, or would hide.
func jsonLines[T any](entries []T) (string, error) {
	var lines strings.Builder
	for _, entry := range entries {
		data, err := json.Marshal(entry)
		if err != nil {
			return "", err
		}
		lines.WriteString("\n\t")
		for _, r := range string(data) {
			if r != '`' && !unprintable(r) {
				lines.WriteRune(r)
				continue
			}
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&lines, `\u%04x`, unit)
			}
		}
		lines.WriteByte(',')
	}
	return strings.TrimSuffix(lines.String(), ","), nil
}
