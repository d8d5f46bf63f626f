package gateway_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/flint-operator/flint-operator/client"
)

const (
	bindingsPath = "/" + namespace
	daemonPath   = bindingsPath + "/daemons/main"
	// forever is longer than any test, in milliseconds.
	forever = 3_600_000
)

func (r *rig) client(token, path string) *client.Client {
	c := must(client.New("https://"+r.address+path, token, client.WithTLSConfig(clientTLS())))
	r.Cleanup(c.Close)
	return c
}

func call(ctx context.Context, c *client.Client, tool, args string) (string, error) {
	answer, err := c.Call(ctx, tool, []byte(args), client.Meta{})
	return string(answer.Result), err
}

func workArgs(id string, millis int) string { return fmt.Sprintf(`{"id":%q,"millis":%d}`, id, millis) }

// startWork returns once a call that does not end by itself has reached its tool.
func (r *rig) startWork(ctx context.Context, c *client.Client, tool, id string) <-chan error {
	r.Helper()
	ended := make(chan error, 1)
	go func() {
		_, err := call(ctx, c, tool, workArgs(id, forever))
		ended <- err
	}()
	r.awaitLedger(id)
	return ended
}

func (r *rig) wantResult(c *client.Client, tool, args, want string) {
	r.Helper()
	if got, err := call(r.Context(), c, tool, args); err != nil || got != want {
		r.Errorf("%s(%.80s) = %.200s, %v; want %.200s", tool, args, got, err, want)
	}
}

func (r *rig) wantRefusal(c *client.Client, tool, args string, code client.Code, outcome, text string) client.Error {
	r.Helper()
	_, err := call(r.Context(), c, tool, args)
	return r.wantError(err, code, outcome, text)
}

func (r *rig) wantError(err error, code client.Code, outcome, text string) client.Error {
	r.Helper()
	refusal, _ := errors.AsType[*client.Error](err)
	if refusal == nil || refusal.Code != code || refusal.Detail("outcome") != outcome || !strings.Contains(refusal.Message, text) {
		r.Fatalf("got %#v; want %s, outcome %q and a message with %q", err, code, outcome, text)
	}
	return *refusal
}

func (r *rig) toolNames(c *client.Client) (names []string) {
	r.Helper()
	tools, err := c.Tools(r.Context())
	if err != nil {
		r.Fatal(err)
	}
	for _, tool := range tools {
		names = append(names, tool.Name)
	}
	return names
}

func (r *rig) transport() *http.Transport {
	transport := &http.Transport{TLSClientConfig: clientTLS()}
	r.Cleanup(transport.CloseIdleConnections)
	return transport
}

// send makes a request with its path spelled exactly so. headers are names and values.
func (r *rig) send(to *replica, token, method, path, body string, headers ...string) (int, string) {
	r.Helper()
	req := must(http.NewRequestWithContext(r.Context(), method, "https://"+to.address, strings.NewReader(body)))
	req.URL.Opaque, req.URL.RawQuery, _ = strings.Cut(path, "?")
	req.Close = true
	req.Header.Set("Authorization", "Bearer "+token)
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	resp, err := r.transport().RoundTrip(req)
	if err != nil {
		r.Error(err)
		return 0, ""
	}
	defer resp.Body.Close()
	answer, _ := io.ReadAll(resp.Body)
	return resp.StatusCode, string(answer)
}
