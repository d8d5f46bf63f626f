package client_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/flint-operator/flint-operator/client"
)

// whoami answers /status with what the request carried, in "dir".
func whoami(w http.ResponseWriter, r *http.Request) {
	fmt.Fprintf(w, `{"status":{"dir":%q}}`, r.RequestURI+" "+r.Header.Get("Authorization")+r.Header.Get("Origin"))
}

func wantWhoami(t *testing.T, c *client.Client, want string) {
	t.Helper()
	defer c.Close()
	if status, err := c.Status(t.Context()); err != nil || status.Dir != want {
		t.Errorf("the daemon saw %q, %v; want %q", status.Dir, err, want)
	}
}

func TestURLsAndTokensAsPeopleWriteThem(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(whoami))
	defer server.Close()
	for _, tt := range []struct{ suffix, token, prefix string }{
		{"", "abc\n", ""}, {"/", "abc\r\n", ""}, {"/api/v1/", "\ufeffabc\r\n\r\n", ""},
		{"/team/daemons/main/\n", " abc ", "/team/daemons/main"}, {"/a%2Fb", "abc", "/a%2Fb"},
	} {
		c, err := client.New(server.URL+tt.suffix, tt.token)
		if err != nil {
			t.Fatal(err)
		}
		wantWhoami(t, c, tt.prefix+"/api/v1/status Bearer abc")
	}
}

func TestNewRefusesBadInputWithoutQuotingIt(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct{ url, token, want string }{
		{"localhost:3546", "hunter2", "http or https"},
		{"hunter2", "http://localhost", "http or https"},
		{"http://", "hunter2", "with a host"},
		{"http://me:hunter2@localhost", "x", "password"},
		{"http://localhost?token=hunter2", "x", "query"},
		{"http://localhost", " \n", "token is empty"},
		{"http://localhost", "hunter2\nsecond", "at byte 8"},
		{"http://localhost", "Bearer hunter2", "token alone"},
		{"http://localhost", "\xff\xfeh\x00u\x00", "UTF-8"},
	} {
		_, err := client.New(tt.url, tt.token)
		if err == nil || !strings.Contains(err.Error(), tt.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("New(%q, %q) = %v, want %q and no secret", tt.url, tt.token, err, tt.want)
		}
	}
}

func TestFromHomeFollowsARotatedToken(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(whoami))
	defer server.Close()
	t.Setenv("HOME", t.TempDir())
	dir := filepath.Join(os.Getenv("HOME"), ".flintd")
	write := func(name, text string) {
		if err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := client.FromHome(""); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("with no home: %v", err)
	}
	write("token", "first\n")
	// Whatever listens on the default port then is not this daemon, and must not get its token.
	if _, err := client.FromHome(""); !errors.Is(err, os.ErrNotExist) || !strings.Contains(err.Error(), "start flintd") {
		t.Errorf("with the daemon stopped: %v", err)
	}
	write("port", "http")
	if _, err := client.FromHome(""); err == nil || !strings.Contains(err.Error(), "does not hold a port") {
		t.Errorf("with a bad port: %v", err)
	}
	write("port", fmt.Sprintf("\ufeff%d\r\n", server.Listener.Addr().(*net.TCPAddr).Port))
	c, err := client.FromHome("")
	if err != nil {
		t.Fatal(err)
	}
	wantWhoami(t, c, "/api/v1/status Bearer first")
	write("token", "\ufeffsecond\r\n")
	wantWhoami(t, c, "/api/v1/status Bearer second")
	for text, want := range map[string]string{"": "token is empty", strings.Repeat("a", 1<<20): "one short line"} {
		write("token", text)
		_, err = c.Status(t.Context())
		if wantError(t, err, client.CodeTransportFailed, dir, want).Sent {
			t.Error("a request with no token counts as sent")
		}
	}
}

func TestTLS(t *testing.T) {
	t.Parallel()
	server := httptest.NewUnstartedServer(http.HandlerFunc(whoami))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	server.StartTLS()
	defer server.Close()

	_, err := newClient(t, server.URL).Call(t.Context(), "a", nil, client.Meta{})
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); !ok || client.MayHaveRun(err) {
		t.Errorf("with an unknown CA: %v, may have run: %t", err, client.MayHaveRun(err))
	}
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	config := &tls.Config{RootCAs: roots, NextProtos: []string{"h2"}}
	wantWhoami(t, newClient(t, server.URL, client.WithTLSConfig(config)), "/api/v1/status Bearer "+testToken)
}

// dialOnly connects to server whatever the address, and reports the address.
func dialOnly(server *httptest.Server, asked func(addr string)) client.Option {
	return client.WithDialer(func(ctx context.Context, network, addr string) (net.Conn, error) {
		asked(addr)
		return new(net.Dialer).DialContext(ctx, network, server.Listener.Addr().String())
	})
}

func TestProxyVariablesAreIgnored(t *testing.T) {
	// Go never proxies loopback, so the URL has a name that only the dialer sees.
	t.Setenv("HTTP_PROXY", "http://proxy.invalid:3128")
	server := httptest.NewServer(http.HandlerFunc(whoami))
	defer server.Close()
	c := newClient(t, "http://flintd.invalid:3546", dialOnly(server, func(addr string) {
		if addr != "flintd.invalid:3546" {
			t.Errorf("dialed %s", addr)
		}
	}))
	wantWhoami(t, c, "/api/v1/status Bearer "+testToken)
}

func TestConcurrentCallsShareConnections(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, `{"call":{"id":null,"result":%s}}`, body)
	}))
	defer server.Close()
	var dials atomic.Int32
	c := newClient(t, server.URL, dialOnly(server, func(string) { dials.Add(1) }))
	const workers, calls = 8, 100
	var wg sync.WaitGroup
	for worker := range workers {
		wg.Go(func() {
			for n := worker * calls; n < (worker+1)*calls; n++ {
				got, err := c.Call(t.Context(), "a", n, client.Meta{})
				if want := fmt.Sprintf(`{"name":"a","args":%d}`, n); err != nil || string(got.Result) != want {
					t.Errorf("got %s, %v; want %s", got.Result, err, want)
				}
			}
		})
	}
	wg.Wait()
	if n := dials.Load(); n > workers*calls/4 {
		t.Errorf("%d calls opened %d connections", workers*calls, n)
	}
}
