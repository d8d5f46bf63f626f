package notify

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func TestParseTarget(t *testing.T) {
	const address = "https://hooks.example.com/hunter2"
	for _, c := range []struct {
		data map[string]string
		want string
	}{
		{map[string]string{"url": address}, "json"},
		{map[string]string{"url": "\ufeff" + address + " \r\n", "format": "Slack\n"}, "slack"},
		{map[string]string{"URL": address}, `no key "url"; put the webhook's URL there (it has: URL)`},
		{map[string]string{"url": "slack", "format": address}, "does not hold a URL"},
		{map[string]string{"url": address + "\n" + address}, "does not hold a URL"},
		{map[string]string{"url": `"` + address + `"`}, "does not hold a URL"},
		{map[string]string{"url": "file:///hunter2"}, "does not hold a URL"},
		{map[string]string{"url": address, "format": address}, "must be slack or json"},
	} {
		data := map[string][]byte{}
		for key, value := range c.data {
			data[key] = []byte(value)
		}
		target, err := ParseTarget(data)
		got := fmt.Sprintf("%+v %v", target, err)
		if !strings.Contains(got, c.want) || strings.Contains(got, "hunter2") || (err == nil && target.url().String() != address) {
			t.Errorf("%q gives %s, want %q and no URL", c.data, got, c.want)
		}
	}
}

func TestCheckAddress(t *testing.T) {
	allow := []netip.Prefix{netip.MustParsePrefix("10.96.4.7/32")}
	for to, want := range map[string]error{
		"https 93.184.216.34": nil, "https 10.96.4.7": nil, "http 10.96.4.7": nil, "http ::ffff:10.96.4.7": nil,
		"http 93.184.216.34": errPlainHTTP,
		"https 10.96.0.1":    errNotPublic, "http 169.254.169.254": errNotPublic, "https ::1": errNotPublic, "https ::ffff:127.0.0.1": errNotPublic,
	} {
		scheme, address, _ := strings.Cut(to, " ")
		if got := checkAddress(allow, scheme, netip.MustParseAddr(address)); !errors.Is(got, want) {
			t.Errorf("%s: got %v, want %v", to, got, want)
		}
	}
}

func TestSend(t *testing.T) {
	var posts atomic.Int32
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		posts.Add(1)
		switch r.URL.Path {
		case "/hunter2/moved":
			http.Redirect(w, r, "/hunter2", http.StatusTemporaryRedirect)
		case "/hunter2/busy":
			w.Header().Set("Retry-After", "30")
			http.Error(w, r.URL.Path, http.StatusTooManyRequests)
		}
	})
	plain, untrusted := httptest.NewServer(handler), httptest.NewUnstartedServer(handler)
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer plain.Close()
	defer untrusted.Close()
	loopback := NewSender([]netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")})
	for _, c := range []struct {
		sender    *Sender
		url, want string
		posts     int32
	}{
		{loopback, plain.URL + "/hunter2", "<nil>", 1},
		{loopback, plain.URL + "/hunter2/moved", "redirects are not followed", 1},
		{loopback, plain.URL + "/hunter2/busy", "429", 1},
		{loopback, untrusted.URL + "/hunter2", "not trusted", 0},
		{NewSender(nil), plain.URL + "/hunter2", "--notification-allow-ranges", 0},
	} {
		target, err := ParseTarget(map[string][]byte{"url": []byte(c.url)})
		if err != nil {
			t.Fatal(err)
		}
		err = c.sender.Send(t.Context(), target, []byte("{}"))
		if got, n := fmt.Sprint(err), posts.Swap(0); !strings.Contains(got, c.want) || strings.Contains(got, "hunter2") || n != c.posts {
			t.Errorf("%s: got %q after %d posts, want %q after %d", c.url, got, n, c.want, c.posts)
		}
		if refusal, ok := errors.AsType[*Refusal](err); c.want == "429" && (!ok || refusal.RetryAfter != 30*time.Second) {
			t.Errorf("Retry-After was read as %+v", refusal)
		}
	}
}

func TestErrorsDoNotQuoteTheHost(t *testing.T) {
	for _, cause := range []error{&net.DNSError{Name: "hunter2.example.com"}, context.DeadlineExceeded, errors.New("hunter2")} {
		if got := withoutURL(&url.Error{URL: "https://hunter2.example.com", Err: cause}); strings.Contains(got.Error(), "hunter2") {
			t.Errorf("got %q", got)
		}
	}
}
