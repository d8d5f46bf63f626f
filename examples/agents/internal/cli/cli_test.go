package cli

import "testing"

func TestAnAnswerCannotSteerTheTerminal(t *testing.T) {
	if got := printable("a\x1b[2J\r\u009b\n\tcafé"); got != "a\uFFFD[2J\uFFFD\uFFFD\n\tcafé" {
		t.Errorf("got %q", got)
	}
}
