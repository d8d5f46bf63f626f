package envelope

import (
	"errors"
	"io"
	"testing"
	"testing/synctest"
)

func send(t *testing.T, w *Writer, text string) *Ticket {
	line, ticket := NewLine(), new(Ticket)
	line.B = append(line.B, text...)
	if err := w.Send(line, ticket); err != nil {
		t.Fatal(err)
	}
	return ticket
}

func expectRead(t *testing.T, r io.Reader, size int, want string) {
	t.Helper()
	buf := make([]byte, size)
	if n, _ := r.Read(buf); string(buf[:n]) != want {
		t.Fatalf("read %q, want %q", buf[:n], want)
	}
}

func TestWaitingLinesShareOneWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, pipe := io.Pipe()
		w := NewWriter(pipe)
		defer w.Stop()
		first := send(t, w, "a")
		synctest.Wait()
		send(t, w, "b")
		withdrawn := send(t, w, "c")
		send(t, w, "d")
		if w.Withdraw(first) || !w.Withdraw(withdrawn) {
			t.Error("only a line that is still queued can be withdrawn")
		}
		expectRead(t, r, 100, "a\n")
		expectRead(t, r, 100, "b\nd\n")
	})
}

func TestFailedWriteTellsWhichLinesBegan(t *testing.T) {
	for taken, wantUnwritten := range map[string][3]bool{"b\n": {false, true, true}, "b\nc": {false, false, true}} {
		synctest.Test(t, func(t *testing.T) {
			r, pipe := io.Pipe()
			w := NewWriter(pipe)
			send(t, w, "a")
			synctest.Wait()
			tickets := []*Ticket{send(t, w, "b"), send(t, w, "c"), send(t, w, "d")}
			expectRead(t, r, 100, "a\n")
			expectRead(t, r, len(taken), taken)
			r.Close()
			<-w.Done()
			for i, ticket := range tickets {
				if got := w.Withdraw(ticket); got != wantUnwritten[i] {
					t.Errorf("after %q, line %d is unwritten: %t", taken, i, got)
				}
			}
			if err := w.Send(NewLine(), nil); !errors.Is(err, io.ErrClosedPipe) {
				t.Errorf("a later Send gave %v", err)
			}
		})
	}
}
