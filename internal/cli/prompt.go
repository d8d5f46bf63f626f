package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"

	"k8s.io/cli-runtime/pkg/printers"

	"github.com/flint-operator/flint-operator/internal/cli/view"
	"github.com/flint-operator/flint-operator/internal/visible"
)

// dialog is a conversation with the person at the terminal.
type dialog struct {
	in     *bufio.Reader
	out    io.Writer
	screen view.Screen
}

// dialog returns nil if there is no terminal to ask at. A piped "y" is not someone who looked.
func (p *plugin) dialog(out io.Writer) *dialog {
	if !printers.IsTerminal(p.In) {
		return nil
	}
	return &dialog{in: bufio.NewReader(p.In), out: out, screen: p.screen(out)}
}

// ask returns the next line, or io.EOF for Ctrl-D.
func (d *dialog) ask(ctx context.Context, format string, args ...any) (string, error) {
	fmt.Fprint(d.out, d.screen.Paint(view.Bold, visible.Line(fmt.Sprintf(format, args...))), " ")
	type answer struct {
		line string
		err  error
	}
	// Reading a terminal cannot be interrupted, and Ctrl-C must still end the program.
	answered := make(chan answer, 1)
	go func() {
		line, err := d.in.ReadString('\n')
		answered <- answer{line, err}
	}()
	a := answer{err: context.Canceled}
	select {
	case a = <-answered:
	case <-ctx.Done():
	}
	if a.err != nil {
		fmt.Fprintln(d.out)
	}
	return strings.TrimSpace(a.line), a.err
}

// page prints rows a screenful at a time, so that padding cannot scroll code out of sight unseen.
func (d *dialog) page(ctx context.Context, rows []string) error {
	// These rows keep the last request's outcome and the next question in sight.
	const reserved = 6
	_, height := size(d.out)
	for step := height - reserved; step > 0 && len(rows) > step; {
		fmt.Fprintln(d.out, strings.Join(rows[:step], "\n"))
		rows = rows[step:]
		answer, err := d.ask(ctx, "-- %s more: Enter for the next page, e for all to the end --", plural(len(rows), "line"))
		if err != nil {
			return err
		}
		if answer == "e" {
			break
		}
	}
	_, err := fmt.Fprint(d.out, strings.Join(rows, "\n"), "\n\n")
	return err
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
