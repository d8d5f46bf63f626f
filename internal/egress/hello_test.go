package egress

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// scripted is a connection that reads from one place and writes to another.
type scripted struct {
	net.Conn
	in  io.Reader
	out bytes.Buffer
}

func (s *scripted) Read(p []byte) (int, error)  { return s.in.Read(p) }
func (s *scripted) Write(p []byte) (int, error) { return s.out.Write(p) }

// helloFor returns a real ClientHello, with a name that crypto/tls itself might not send.
func helloFor(name string) []byte {
	placeholder := strings.Repeat("x", len(name))
	conn := &scripted{in: strings.NewReader("")}
	_ = tls.Client(conn, &tls.Config{ServerName: placeholder}).Handshake()
	return bytes.Replace(conn.out.Bytes(), []byte(placeholder), []byte(name), 1)
}

func TestServerNames(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]string{
		"API.Example.COM.":       approved,
		"192.0.2.1":              string(noHostName),
		"2001:db8::1":            string(noHostName),
		"api.example.com..":      string(malformed),
		"api.example.com\x00x":   string(malformed),
		"api.example.com:443":    string(malformed),
		"\u212aelvin.example":    string(malformed),
		strings.Repeat("a", 254): string(malformed),
	} {
		got, _, err := readHello(bytes.NewReader(helloFor(name)))
		if err != nil {
			got = string(asRefusal(err, unreachable).reason)
		}
		if got != want {
			t.Errorf("%q: got %s, want %s", name, got, want)
		}
	}
}

func TestAHelloInAnyNumberOfRecords(t *testing.T) {
	t.Parallel()
	message := helloFor(approved)[recordHeader:]
	rapid.Check(t, func(t *rapid.T) {
		var sent []byte
		for part := range slices.Chunk(message, rapid.IntRange(1, len(message)).Draw(t, "size")) {
			sent = append(append(sent, recordHandshake, 3, 1, byte(len(part)>>8), byte(len(part))), part...)
		}
		if host, raw, err := readHello(bytes.NewReader(append(sent, "more"...))); host != approved || !bytes.Equal(raw, sent) {
			t.Fatalf("got %q, %d of %d bytes, %v", host, len(raw), len(sent), err)
		}
		cut := rapid.IntRange(1, len(sent)-1).Draw(t, "cut")
		if _, _, err := readHello(bytes.NewReader(sent[:cut])); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Fatalf("%d bytes of it got %v", cut, err)
		}
	})
}

func TestAHelloWithTwoNames(t *testing.T) {
	t.Parallel()
	const start, name = "0123456789012345678901234567890123" + "\x00" + "\x00\x02\x13\x01" + "\x01\x00", "\x00\x00\x00\x06\x00\x04\x00\x00\x01a"
	if got, ok := serverName([]byte(start + "\x00\x0a" + name)); got != "a" || !ok {
		t.Errorf("one name: got %q, %t", got, ok)
	}
	for _, extensions := range []string{"\x00\x14" + name + name, "\x00\x0e\x00\x00\x00\x0a\x00\x08\x00\x00\x01a\x00\x00\x01b"} {
		if got, ok := serverName([]byte(start + extensions)); ok {
			t.Errorf("%q: got %q", extensions, got)
		}
	}
}

// FuzzHello holds the proxy to the name that a server would read from the same bytes.
func FuzzHello(f *testing.F) {
	f.Add(helloFor(approved))
	f.Add(helloFor("API.example.com."))
	f.Fuzz(func(t *testing.T, sent []byte) {
		host, raw, err := readHello(bytes.NewReader(sent))
		if err != nil {
			return
		}
		if !bytes.HasPrefix(sent, raw) || len(raw) > maxHello {
			t.Fatalf("it would pass on %d bytes that were not sent so", len(raw))
		}
		_ = tls.Server(&scripted{in: bytes.NewReader(sent)}, &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
			if strings.ToLower(hello.ServerName) != host {
				t.Errorf("the proxy read %q, and a server %q", host, hello.ServerName)
			}
			return nil, io.EOF
		}}).Handshake()
	})
}
