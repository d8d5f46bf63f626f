package egress

import (
	"errors"
	"io"

	"golang.org/x/crypto/cryptobyte"
)

// The numbers of RFC 8446 that are needed to find a server name.
const (
	recordHandshake = 22
	recordHeader    = 5
	typeClientHello = 1
	extensionName   = 0

	// maxHello is over ten times a hello with post-quantum keys and a session ticket.
	maxHello = 32 << 10
)

// accessDenied is a fatal TLS alert, which clients report better than a bare close.
var accessDenied = []byte{21, 3, 3, 0, 2, 2, 49}

var errBadHello = refuse(malformed, "the connection does not start with a well-formed TLS handshake")

// readHello reads a TLS ClientHello, and returns its server name and the bytes
// that it came in. crypto/tls cannot do this: it rejects a name with a final dot.
func readHello(r io.Reader) (host string, raw []byte, err error) {
	read := func(n int) ([]byte, error) {
		if len(raw)+n > maxHello {
			return nil, errBadHello
		}
		raw = append(raw, make([]byte, n)...)
		part := raw[len(raw)-n:]
		_, err := io.ReadFull(r, part)
		if len(raw) > n && errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		return part, err
	}
	var message []byte
	for {
		header, err := read(recordHeader)
		if err != nil {
			return "", nil, err
		}
		length := int(header[3])<<8 | int(header[4])
		if header[0] != recordHandshake || header[1] != 3 || length == 0 {
			return "", nil, errBadHello
		}
		fragment, err := read(length)
		if err != nil {
			return "", nil, err
		}
		if message = append(message, fragment...); message[0] != typeClientHello {
			return "", nil, errBadHello
		}
		var body cryptobyte.String
		if rest := cryptobyte.String(message[1:]); rest.ReadUint24LengthPrefixed(&body) {
			name, ok := serverName(body)
			if !ok || !rest.Empty() {
				return "", nil, errBadHello
			}
			host, err = canonicalHost(name)
			return host, raw, err
		}
	}
}

// serverName refuses a hello with two names, since a server might pick the other.
func serverName(hello cryptobyte.String) (name string, ok bool) {
	const versionAndRandom = 2 + 32
	var session, ciphers, compression, extensions cryptobyte.String
	if !hello.Skip(versionAndRandom) || !hello.ReadUint8LengthPrefixed(&session) ||
		!hello.ReadUint16LengthPrefixed(&ciphers) || !hello.ReadUint8LengthPrefixed(&compression) {
		return "", false
	}
	if !hello.Empty() && !hello.ReadUint16LengthPrefixed(&extensions) || !hello.Empty() {
		return "", false
	}
	for !extensions.Empty() {
		var kind uint16
		var data, names, first cryptobyte.String
		if !extensions.ReadUint16(&kind) || !extensions.ReadUint16LengthPrefixed(&data) {
			return "", false
		}
		if kind != extensionName {
			continue
		}
		var nameType uint8
		if name != "" || !data.ReadUint16LengthPrefixed(&names) || !data.Empty() || !names.ReadUint8(&nameType) ||
			nameType != 0 || !names.ReadUint16LengthPrefixed(&first) || first.Empty() || !names.Empty() {
			return "", false
		}
		name = string(first)
	}
	return name, true
}
