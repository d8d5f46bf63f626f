package envelope

const (
	// JSON-RPC keeps ids in the message itself or in its params.
	outlineDepth  = 2
	outlineString = 1 << 10
	outlineSize   = 32 << 10
)

// Outline shrinks a message that cannot be read as it is to one that still
// says which call it belongs to, wherever in the line that was written. Values
// below the second level become null and long strings become empty.
func Outline(line []byte) []byte {
	var o outliner
	o.write(line)
	return o.out
}

// outliner makes an Outline piece by piece, in bounded memory.
type outliner struct {
	out               []byte
	depth             int
	elidedAt          int // the depth of the container being dropped, or 0
	inString, escaped bool
	longString        bool
	stringAt, innerAt int // where the open string and second level start in out
}

func (o *outliner) write(p []byte) {
	for _, c := range p {
		if o.inString {
			o.stringByte(c)
			continue
		}
		switch c {
		case '"':
			o.keep(c)
			o.inString, o.longString, o.stringAt = true, false, len(o.out)
		case '{', '[':
			o.open(c)
		case '}', ']':
			o.keep(c)
			if o.depth == o.elidedAt {
				o.elidedAt = 0
			}
			o.depth--
		case ' ', '\t', '\r':
		default:
			o.keep(c)
		}
		if len(o.out) > outlineSize && o.depth == outlineDepth && o.elidedAt == 0 {
			o.out = o.out[:o.innerAt]
			o.elide()
		}
	}
}

func (o *outliner) open(c byte) {
	o.depth++
	switch {
	case o.elidedAt != 0:
	case o.depth > outlineDepth:
		o.elide()
	default:
		o.innerAt = len(o.out)
		o.keep(c)
	}
}

func (o *outliner) elide() {
	for _, c := range []byte("null") {
		o.keep(c)
	}
	o.elidedAt = o.depth
}

func (o *outliner) stringByte(c byte) {
	if c == '"' && !o.escaped {
		o.inString = false
		o.keep(c)
		return
	}
	o.escaped = c == '\\' && !o.escaped
	if o.longString || o.elidedAt != 0 {
		return
	}
	o.keep(c)
	if len(o.out)-o.stringAt > outlineString {
		o.out, o.longString = o.out[:o.stringAt], true
	}
}

func (o *outliner) keep(c byte) {
	if o.elidedAt == 0 && len(o.out) < 2*outlineSize {
		o.out = append(o.out, c)
	}
}
