package envelope

import (
	"bytes"
	"errors"
	"io"
)

// MaxLine is the default limit on one message. It holds a Text of 16 MiB even
// when every byte needs a six-byte escape.
const MaxLine = 100 << 20

const (
	minBuffer = 64 << 10
	// A buffer larger than this is given back after the line that needed it.
	maxIdleBuffer = 4 << 20
)

// ErrTooLong reports a line that passed the limit. The stream is still usable.
var ErrTooLong = errors.New("the message is longer than the limit")

// Reader splits a stream into lines, looking at each byte once.
type Reader struct {
	src   io.Reader
	limit int
	buf   []byte
	// buf[start:end] is unread, and buf[start:scanned] holds no newline.
	start, scanned, end int
	err                 error
}

// NewReader returns a Reader of lines up to limit bytes; 0 means MaxLine.
func NewReader(src io.Reader, limit int) *Reader {
	if limit <= 0 {
		limit = MaxLine
	}
	return &Reader{src: src, limit: limit, buf: make([]byte, minBuffer)}
}

// Limit returns the length of the longest line that Next returns whole.
func (r *Reader) Limit() int { return r.limit }

// Next returns the next line that is not blank, without a byte order mark or
// surrounding space. The line is valid until the next call.
//
// For a line past the limit it returns the line's Outline and ErrTooLong, and
// the next call carries on after that line. Any other error is final.
func (r *Reader) Next() ([]byte, error) {
	for {
		line, err := r.next()
		if line = trim(line); len(line) > 0 || err != nil {
			return line, err
		}
	}
}

// Buffered reports whether a whole line has been read ahead.
func (r *Reader) Buffered() bool {
	return r.newline() >= 0
}

func (r *Reader) next() ([]byte, error) {
	var skipped *outliner
	for {
		stop := r.newline()
		whole := stop >= 0
		if !whole {
			stop = r.end
		}
		line := r.buf[r.start:stop]
		if skipped == nil && len(bytes.TrimSuffix(line, []byte("\r"))) > r.limit {
			skipped = new(outliner)
		}
		if skipped != nil {
			skipped.write(line)
			r.start = stop
		}
		// A last line without a newline counts only if the stream ended cleanly.
		if whole || errors.Is(r.err, io.EOF) && (len(line) > 0 || skipped != nil) {
			r.start = min(stop+1, r.end)
			r.scanned = r.start
			if skipped != nil {
				return skipped.out, ErrTooLong
			}
			return line, nil
		}
		if r.err != nil {
			return nil, r.err
		}
		r.fill()
	}
}

// newline returns the index of the first unread newline, or -1.
func (r *Reader) newline() int {
	i := bytes.IndexByte(r.buf[r.scanned:r.end], '\n')
	if i < 0 {
		r.scanned = r.end
		return -1
	}
	r.scanned += i
	return r.scanned
}

func (r *Reader) fill() {
	unread := r.buf[r.start:r.end]
	switch {
	case len(unread) == len(r.buf):
		r.buf = make([]byte, min(2*len(r.buf), r.limit+minBuffer))
		copy(r.buf, unread)
	case len(unread) == 0 && len(r.buf) > maxIdleBuffer:
		r.buf = make([]byte, minBuffer)
	case r.start > 0:
		copy(r.buf, unread)
	}
	r.start, r.scanned, r.end = 0, len(unread), len(unread)
	var n int
	n, r.err = r.src.Read(r.buf[r.end:])
	r.end += n
}

func trim(line []byte) []byte {
	return bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF")))
}
