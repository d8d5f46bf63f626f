package envelope

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// chunked returns at most size bytes from each Read.
type chunked struct {
	io.Reader
	size int
}

func (c chunked) Read(p []byte) (int, error) { return c.Reader.Read(p[:min(len(p), c.size)]) }

func readAll(r *Reader) (lines []string, err error) {
	for {
		line, err := r.Next()
		switch {
		case errors.Is(err, ErrTooLong):
			lines = append(lines, "too long")
		case err != nil:
			return lines, err
		default:
			lines = append(lines, string(line))
		}
	}
}

func TestLinesSurviveAnyChunking(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.SampledFrom([]int{10, minBuffer, 3 * minBuffer}).Draw(t, "limit")
		sizes := rapid.SampledFrom([]int{1, 7, minBuffer - 1, minBuffer, minBuffer + 1, limit - 1, limit, limit + 1, 2 * limit})
		stream := rapid.SampledFrom([]string{"", "\uFEFF\n"}).Draw(t, "start")
		var want []string
		ending := ""
		for i, size := range rapid.SliceOfN(sizes, 1, 5).Draw(t, "sizes") {
			line := strings.Repeat(string(rune('a'+i)), size)
			stream += ending + line
			ending = rapid.SampledFrom([]string{"\n", "\r\n", "\n \r\n\n"}).Draw(t, "ending")
			if size > limit {
				line = "too long"
			}
			want = append(want, line)
		}
		if rapid.Bool().Draw(t, "last newline") {
			stream += ending
		}
		src := chunked{strings.NewReader(stream), rapid.SampledFrom([]int{3, 4096, 1 << 20}).Draw(t, "chunk")}
		got, err := readAll(NewReader(iotest.DataErrReader(src), limit))
		if diff := cmp.Diff(want, got); diff != "" || !errors.Is(err, io.EOF) {
			t.Fatalf("ended with %v:\n%.500s", err, diff)
		}
	})
}

func TestBrokenStreamDropsItsHalfLine(t *testing.T) {
	got, err := readAll(NewReader(io.MultiReader(strings.NewReader("\uFEFF{}\r\n{\"a\""), iotest.ErrReader(io.ErrClosedPipe)), 0))
	if !cmp.Equal(got, []string{"{}"}) || !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestMemoryFollowsTheLineUpToTheLimit(t *testing.T) {
	const size = 16 << 20
	stream := append(bytes.Repeat([]byte("x"), size), '\n')
	for limit, budget := range map[int]uint64{size: 4 * size, 1 << 20: 4 << 20} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		line, err := NewReader(chunked{bytes.NewReader(stream), 4096}, limit).Next()
		runtime.ReadMemStats(&after)
		if whole := len(line) == size && err == nil; whole != (limit == size) {
			t.Errorf("limit %d: got %d bytes, %v", limit, len(line), err)
		}
		if used := after.TotalAlloc - before.TotalAlloc; used > budget {
			t.Errorf("limit %d: allocated %d bytes, want at most %d", limit, used, budget)
		}
	}
}

func TestOverlongLineKeepsItsID(t *testing.T) {
	var wide strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&wide, `"k%d":"}\\",`, i)
	}
	for _, result := range []string{
		`"` + strings.Repeat(`\"]{\\`, 50_000) + `"`,
		`{"content":[{"id":1,"text":"` + strings.Repeat(`\"`, 100_000) + `"}]}`,
		`{` + wide.String() + `"id":1}`,
		`[` + strings.Repeat("1,", 100_000) + `1]`,
	} {
		r := NewReader(chunked{strings.NewReader(`{"result":` + result + `,"jsonrpc":"2.0","id":42}` + "\nnext\n"), 999}, 1000)
		outline, err := r.Next()
		if m, bad := new(Parser).Parse(outline); !errors.Is(err, ErrTooLong) || bad != nil || string(m.ID) != "42" {
			t.Errorf("%.30s: got %.100s, %v, %v", result, outline, err, bad)
		}
		if line, _ := r.Next(); string(line) != "next" {
			t.Errorf("%.30s: the next line is %.100s", result, line)
		}
	}
}
