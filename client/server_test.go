package client_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/flint-operator/flint-operator/client"
)

// testToken has characters that JSON, HTML and URLs each escape.
const testToken = `s3cr3t/T0ken+"<&=`

func newClient(t testing.TB, url string, opts ...client.Option) *client.Client {
	t.Helper()
	c, err := client.New(url, testToken, opts...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

func serve(t testing.TB, handler http.HandlerFunc, opts ...client.Option) *client.Client {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return newClient(t, server.URL, opts...)
}

func reply(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// record answers with body, and sends each request as "METHOD URI BODY".
func record(body string) (http.HandlerFunc, <-chan string) {
	requests := make(chan string, 16)
	return func(w http.ResponseWriter, r *http.Request) {
		sent, _ := io.ReadAll(r.Body)
		requests <- strings.TrimSpace(r.Method + " " + r.RequestURI + " " + string(sent))
		_, _ = io.WriteString(w, body)
	}, requests
}

// wantError checks err's code, and that its text has each of parts.
func wantError(t *testing.T, err error, code client.Code, parts ...string) client.Error {
	t.Helper()
	e, ok := errors.AsType[*client.Error](err)
	if !ok || !errors.Is(err, code) {
		t.Fatalf("error = %v, want an *Error with code %s", err, code)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("error %q does not say %q", err, part)
		}
	}
	return *e
}

const goodRow = `{"id":"a1","tool":"weather","library":"user","version":null,"manifest":{"hosts":["api.example.com"]},` +
	`"manifestHash":"aa","bodyDigest":"bb","summary":"reach api.example.com","status":"pending","requester":"s1",` +
	`"requestedAt":"2027-01-02T03:04:05.678Z","decidedBy":null,"decidedAt":null,"note":null}`

// row is goodRow with each old text replaced by the new one after it.
func row(oldNew ...string) string { return strings.NewReplacer(oldNew...).Replace(goodRow) }

func approvals(rows ...string) string { return `{"approvals":[` + strings.Join(rows, ",") + "]}\n" }
