package flintdsim

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
)

const maxFetched = 16 << 20

type fetchInit struct {
	Method  string
	Headers map[string]string
	Body    string
}

type fetchResult struct {
	Status  int               `json:"status"`
	Headers map[string]string `json:"headers"`
	Body    string            `json:"body"`
}

// allowList is a transport, and not a check before the request, so that it judges each redirect too.
type allowList struct {
	hosts []string
	next  http.RoundTripper
}

func (a allowList) RoundTrip(r *http.Request) (*http.Response, error) {
	if host := strings.ToLower(r.URL.Hostname()); !slices.Contains(a.hosts, host) {
		return nil, fmt.Errorf("the host %q is not in the Tool's Manifest; add it to hosts", host)
	}
	return a.next.RoundTrip(r)
}

// fetch is ctx.fetch. Its options and its answer are JSON.
func fetch(ctx context.Context, transport http.RoundTripper, hosts []string, url, options string) (string, error) {
	var init fetchInit
	if err := json.Unmarshal([]byte(options), &init); err != nil {
		return "", fmt.Errorf("the options of ctx.fetch: %w", err)
	}
	req, err := http.NewRequestWithContext(ctx, cmp.Or(strings.ToUpper(init.Method), http.MethodGet), url, strings.NewReader(init.Body))
	if err != nil {
		return "", err
	}
	for name, value := range init.Headers {
		req.Header.Set(name, value)
	}
	resp, err := (&http.Client{Transport: allowList{hosts: hosts, next: transport}}).Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(http.MaxBytesReader(nil, resp.Body, maxFetched))
	if err != nil {
		return "", fmt.Errorf("reading at most %d bytes from %s: %w", maxFetched, req.URL.Host, err)
	}
	result := fetchResult{Status: resp.StatusCode, Headers: map[string]string{}, Body: string(text)}
	for name, values := range resp.Header {
		result.Headers[strings.ToLower(name)] = strings.Join(values, ", ")
	}
	return string(encode(result)), nil
}
