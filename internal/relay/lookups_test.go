//go:build linux

package relay

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

func TestALookupFailsAndIsReported(t *testing.T) {
	t.Parallel()
	reported := make(chan *http.Request, 10)
	proxy := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { reported <- r }))
	proxy.Config.DisableGeneralOptionsHandler = true
	proxy.Start()
	defer proxy.Close()
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	go RefuseLookups(conn, proxy.Listener.Addr().String(), slog.New(slog.DiscardHandler))

	resolver := net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("udp", conn.LocalAddr().String())
	}}
	_, err = resolver.LookupHost(t.Context(), "api.example.test.")
	if failure, ok := errors.AsType[*net.DNSError](err); !ok || !failure.IsNotFound {
		t.Errorf("the look-up got %v, want no such host", err)
	}
	select {
	case r := <-reported:
		if r.Method != http.MethodOptions || r.Host != "api.example.test" || r.Header.Get("Max-Forwards") != "0" {
			t.Errorf("the proxy got %s for %s with %v", r.Method, r.Host, r.Header)
		}
	case <-time.After(time.Minute):
		t.Error("the proxy was not told")
	}
}
