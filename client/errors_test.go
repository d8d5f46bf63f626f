package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/flint-operator/flint-operator/client"
	"github.com/flint-operator/flint-operator/test/flintdsim"
)

func TestARefusalKeepsItsCodeMessageAndDetails(t *testing.T) {
	t.Parallel()
	const wire = `{"code":"call_failed","message":"it threw","details":{"callId":"c1","n":123456789012345678901234567890}}`
	_, err := serve(t, reply(400, `{"error":`+wire+`}`)).Call(t.Context(), "a", nil, client.Meta{})
	e := wantError(t, fmt.Errorf("wrapped: %w", err), client.CodeCallFailed, "call_failed: it threw")
	if encoded, _ := json.Marshal(e); string(encoded) != wire {
		t.Errorf("marshals to %s", encoded)
	}
	if e.Detail("callId") != "c1" || e.StatusCode != http.StatusBadRequest || !e.Sent || errors.Is(err, client.CodeNotFound) || errors.Is(err, client.ErrBadAnswer) {
		t.Errorf("error = %#v", e)
	}
	if encoded, _ := json.Marshal(client.Errorf(client.CodeNotFound, "no %s", "a")); string(encoded) != `{"code":"not_found","message":"no a","details":{}}` {
		t.Errorf("with no details it marshals to %s", encoded)
	}
}

func TestCodesThatNoDaemonSendsAreInternalErrors(t *testing.T) {
	t.Parallel()
	for _, code := range []string{"quota_exceeded", "transport_failed"} {
		_, err := serve(t, reply(429, `{"error":{"code":"`+code+`","message":"later"}}`)).Tools(t.Context())
		wantError(t, err, client.CodeInternalError, "later")
	}
}

func TestHTTPStatus(t *testing.T) {
	t.Parallel()
	for code, want := range map[client.Code]int{
		"example_failed": 400, "unauthorized": 401, "awaiting_approval": 403, "not_found": 404, "method_not_allowed": 405,
		"duplicate": 409, "request_too_large": 413, "store_error": 500, "not_implemented": 501, "transport_failed": 502,
		"worker_unavailable": 503, "timeout": 504, "newer": 500,
	} {
		if got := code.HTTPStatus(); got != want {
			t.Errorf("%s is %d, want %d", code, got, want)
		}
	}
}

func TestABadAnswerIsNeverAnEmptyList(t *testing.T) {
	t.Parallel()
	long := approvals(goodRow, goodRow, goodRow, goodRow, goodRow, goodRow, goodRow, goodRow)
	sized := func(size int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", fmt.Sprint(size))
			_, _ = io.WriteString(w, body)
		}
	}
	const failed, internal = client.CodeTransportFailed, client.CodeInternalError
	for name, tt := range map[string]struct {
		handler http.HandlerFunc
		code    client.Code
		want    string
	}{
		"login page":         {reply(200, "<html>\n<h1>Sign\x1b in</h1>"), failed, `an HTML page: "<html> <h1>Sign\x1b in</h1>"`},
		"proxy's 404":        {http.NotFound, failed, "HTTP 404"},
		"proxy's JSON 404":   {reply(404, `{"error":"no route"}`), failed, "no route"},
		"list with a 500":    {reply(500, approvals()), failed, "HTTP 500"},
		"empty":              {reply(200, ""), failed, "empty body"},
		"bare list":          {reply(200, "[]"), failed, "no JSON object"},
		"cut-off JSON":       {reply(200, `{"approvals":[`+goodRow), failed, "cut-off or broken JSON"},
		"trailing text":      {reply(200, approvals()+"{}"), failed, "broken JSON"},
		"cut-off body":       {sized(500, goodRow), failed, "cut off after"},
		"oversized":          {sized(len(long), long), failed, "limit of 1000 bytes"},
		"oversized in parts": {reply(200, long), failed, "limit of 1000 bytes"},
		"other key":          {reply(200, `{"Approvals":[]}`), internal, `"approvals" key is missing`},
		"no list":            {reply(200, `{"approvals":{}}`), internal, "no list"},
		"Node's 431":         {reply(431, ""), client.CodeRequestTooLarge, "16 KB"},
		"redirect":           {http.RedirectHandler("/elsewhere", http.StatusTemporaryRedirect).ServeHTTP, failed, `redirect to "/elsewhere"`},
	} {
		t.Run(name, func(t *testing.T) {
			rows, err := serve(t, tt.handler, client.WithMaxResponseBytes(1000)).Approvals(t.Context())
			if e := wantError(t, err, tt.code, "/api/v1/approvals", tt.want); rows != nil || !e.Sent {
				t.Errorf("rows = %v, sent = %t", rows, e.Sent)
			}
		})
	}
}

func TestADecisionMustAnswerARow(t *testing.T) {
	t.Parallel()
	_, err := serve(t, reply(200, `{"approval":{}}`)).Deny(t.Context(), "a1", "")
	wantError(t, err, client.CodeInternalError, `no "id"`)
}

func TestNoErrorShowsASecret(t *testing.T) {
	t.Parallel()
	quoted, _ := json.Marshal("Bearer " + testToken)
	for name, handler := range map[string]http.HandlerFunc{
		"page":       reply(502, "<p>"+html.EscapeString(testToken)),
		"at the cut": reply(502, strings.Repeat("x", 150)+testToken),
		"cut short":  reply(401, "unknown token "+testToken[:10]+"..."),
		"message":    reply(401, `{"error":{"code":"unauthorized","message":`+string(quoted)+`}}`),
		"details":    reply(401, `{"error":{"code":"unauthorized","details":{`+string(quoted)+`:[{"got":`+string(quoted)+`}]}}}`),
		"other JSON": reply(400, `{"headers":{"authorization":`+string(quoted)+`}}`),
		"redirect":   http.RedirectHandler("/login?token="+url.QueryEscape(testToken), http.StatusFound).ServeHTTP,
		"bad row":    reply(200, approvals(`{"id":`+string(quoted)+`,"status":`+string(quoted)+`}`)),
		"not HTTP": func(w http.ResponseWriter, _ *http.Request) {
			conn, _, _ := http.NewResponseController(w).Hijack()
			defer conn.Close()
			fmt.Fprintf(conn, "%s\r\n\r\n", testToken)
		},
	} {
		_, err := serve(t, handler).Approvals(t.Context())
		if err == nil {
			t.Errorf("%s: no error", name)
		}
		for ; err != nil; err = errors.Unwrap(err) {
			if shown := fmt.Sprintf("%v %#v", err, err); strings.Contains(shown, "s3cr3t") {
				t.Errorf("%s: %s", name, shown)
			}
		}
	}
	c := serve(t, reply(400, `{"error":{"code":"invalid_arguments","message":"bad value ghp_123"}}`))
	_, err := c.AddConnection(t.Context(), client.Connection{Name: "github"}, client.Header{Name: "X-Key", Value: "ghp_123"})
	wantError(t, err, client.CodeInvalidArguments, "bad value [redacted]")
}

func TestARefusedConnectionRanNothing(t *testing.T) {
	t.Parallel()
	c := newClient(t, "http://127.0.0.1:3546", client.WithDialer(func(context.Context, string, string) (net.Conn, error) {
		return nil, &net.OpError{Op: "dial", Net: "tcp", Err: syscall.ECONNREFUSED}
	}))
	_, err := c.Call(t.Context(), "a", nil, client.Meta{})
	if wantError(t, err, client.CodeTransportFailed, "was not sent").Sent || !errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("error = %#v", err)
	}
}

func TestACallThatIsGivenUpMayHaveRun(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	c := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		cancel()
		<-r.Context().Done()
	}, client.WithTimeout(0))
	_, err := c.Call(ctx, "a", nil, client.Meta{})
	if !wantError(t, err, client.CodeTransportFailed, "may have run").Sent || !errors.Is(err, context.Canceled) {
		t.Errorf("error = %#v", err)
	}
}

// The daemon refuses before it has read the request, so either its answer or a
// broken pipe comes first.
func TestAnOversizedCallNamesTheLimit(t *testing.T) {
	t.Parallel()
	c := flintdsim.Serve(t, flintdsim.Options{}).Client
	for range 5 {
		_, err := c.Call(t.Context(), "a", map[string]string{"text": strings.Repeat("x", 2<<20)}, client.Meta{})
		if !errors.Is(err, client.CodeRequestTooLarge) {
			wantError(t, err, client.CodeTransportFailed, "at most 1048576")
		}
	}
}

func TestTimeout(t *testing.T) {
	t.Parallel()
	c := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, client.WithTimeout(20*time.Millisecond))
	if _, err := c.Status(t.Context()); !errors.Is(err, context.DeadlineExceeded) || !errors.Is(err, client.CodeTransportFailed) {
		t.Errorf("error = %v", err)
	}
}

// A reused connection that dies before its answer is where net/http repeats a request.
func TestAWriteIsNeverSentTwice(t *testing.T) {
	t.Parallel()
	for name, write := range map[string]func(*client.Client) error{
		"call":    func(c *client.Client) error { _, err := c.Call(t.Context(), "a", nil, client.Meta{}); return err },
		"approve": func(c *client.Client) error { _, err := c.Approve(t.Context(), "a1", ""); return err },
		"delete":  func(c *client.Client) error { _, err := c.RemoveConnection(t.Context(), "a"); return err },
	} {
		var writes atomic.Int32
		c := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Method != http.MethodGet {
				writes.Add(1)
				panic(http.ErrAbortHandler)
			}
			whoami(w, r)
		})
		if _, err := c.Status(t.Context()); err != nil {
			t.Fatal(err)
		}
		if err := write(c); !wantError(t, err, client.CodeTransportFailed).Sent || writes.Load() != 1 {
			t.Errorf("%s arrived %d times: %v", name, writes.Load(), err)
		}
	}
}

func TestARepeatedReadStillCountsAsSent(t *testing.T) {
	t.Parallel()
	var reads atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if reads.Add(1) > 1 {
			panic(http.ErrAbortHandler)
		}
		whoami(w, r)
	}))
	defer server.Close()
	c := newClient(t, server.URL, client.WithDialer(func(_ context.Context, network, addr string) (net.Conn, error) {
		if reads.Load() > 1 {
			return nil, syscall.ECONNREFUSED
		}
		return net.Dial(network, addr)
	}))
	if _, err := c.Status(t.Context()); err != nil {
		t.Fatal(err)
	}
	if _, err := c.Status(t.Context()); err == nil || !client.MayHaveRun(err) {
		t.Errorf("error = %#v", err)
	}
}
