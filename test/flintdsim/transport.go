package flintdsim

import (
	"bytes"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/flint-operator/flint-operator/client"
)

const (
	maxRequestBody = 1 << 20
	maxRequestLine = 16 << 10
)

// request is an HTTP request that has passed the rules common to every route.
type request struct {
	*http.Request
	body     []byte
	received time.Time
}

// encoded is an answer's payload that is JSON already.
type encoded []byte

// ServeHTTP serves flintd's REST API under /api/v1.
func (d *Daemon) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if len(r.RequestURI) > maxRequestLine {
		w.WriteHeader(http.StatusRequestHeaderFieldsTooLarge) // Node's own answer, with no envelope
		return
	}
	trimmed := *r.URL
	trimmed.Path = strings.TrimSuffix(trimmed.Path, "/")
	trimmed.RawPath = strings.TrimSuffix(trimmed.RawPath, "/")
	if escaped := trimmed.EscapedPath(); escaped != path.Clean(escaped) {
		trimmed.Path, trimmed.RawPath = "/", "" // not found, where ServeMux would redirect
	}
	r = r.WithContext(r.Context())
	r.URL = &trimmed
	d.routes.ServeHTTP(w, r)
}

// serve wraps a route in the rules of the transport. An empty method is any.
func (d *Daemon) serve(method, key string, handle func(request) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		req := request{Request: r, received: time.Now()}
		body, readErr := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBody))
		req.body = body

		// A process that was stopped still acts on what was sent to it meanwhile.
		// A read has no effect, so it need not outlast its caller.
		callerGone := r.Context().Done()
		if r.Method != http.MethodGet {
			callerGone = nil
		}
		d.await(&d.hang, callerGone)

		var payload any
		err := d.admit(req, method, readErr)
		if err == nil {
			payload, err = handle(req)
		}
		if err != nil {
			refusal := asRefusal(err)
			answer(w, refusal.Code.HTTPStatus(), "error", refusal)
			return
		}
		answer(w, http.StatusOK, key, payload)
	}
}

// admit applies the checks that come before any route's own, in flintd's order.
func (d *Daemon) admit(r request, method string, readErr error) error {
	if origin := r.Header.Get("Origin"); origin != "" && !isLocalOrigin(origin) {
		return client.Errorf(client.CodeForbidden, "requests from the origin %q are refused", origin)
	}
	if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+d.Token())) != 1 {
		return client.Errorf(client.CodeUnauthorized, "the bearer token is missing or wrong")
	}
	d.countRequest(r)
	if method != "" && r.Method != method {
		return client.Errorf(client.CodeMethodNotAllowed, "%s takes %s, not %s", r.URL.Path, method, r.Method)
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](readErr); tooLarge {
		return client.Errorf(client.CodeRequestTooLarge, "a request body is at most %d bytes", maxRequestBody)
	}
	if readErr != nil {
		return invalidArguments("the request body was cut off: %v", readErr)
	}
	if len(r.body) == 0 {
		return nil
	}
	if media, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); media != "application/json" {
		return invalidArguments("a request body needs Content-Type: application/json")
	}
	var fields struct{ Note, Meta json.RawMessage }
	if err := decode(r.body, &fields); err != nil {
		return err
	}
	if string(fields.Note) == "null" || string(fields.Meta) == "null" {
		return invalidArguments("note and meta cannot be null; leave them out")
	}
	return nil
}

func isLocalOrigin(origin string) bool {
	u, err := url.Parse(origin)
	return err == nil && (u.Hostname() == "127.0.0.1" || u.Hostname() == "localhost")
}

// decode reads a JSON object. No text at all reads as {}.
func decode(text []byte, into any) error {
	if len(text) == 0 {
		return nil
	}
	if !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		return invalidArguments("expected a JSON object")
	}
	if err := json.Unmarshal(text, into); err != nil {
		return invalidArguments("%v", err)
	}
	return nil
}

func (r request) flag(name string) bool {
	query := r.URL.Query()
	value := query.Get(name)
	return query.Has(name) && (value == "" || value == "1" || value == "true")
}

func (r request) limit() (int, error) {
	text := r.URL.Query().Get("limit")
	if text == "" {
		return 0, nil
	}
	limit, err := strconv.Atoi(text)
	if err != nil || limit < 1 {
		return 0, invalidArguments("limit is %q; it must be a positive number", text)
	}
	return limit, nil
}

func answer(w http.ResponseWriter, status int, key string, payload any) {
	text, ok := payload.(encoded)
	if !ok {
		text = encode(payload)
	}
	head := `{"` + key + `":`
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(head)+len(text)+1))
	w.WriteHeader(status)
	for _, part := range [][]byte{[]byte(head), text, []byte("}")} {
		_, _ = w.Write(part) // a caller that has gone needs no answer
	}
}

// encode writes one of this package's own values, leaving "<" and "&" alone as JavaScript does.
func encode(value any) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(fmt.Sprintf("flintdsim: encoding a %T: %v", value, err))
	}
	return bytes.TrimSuffix(text.Bytes(), []byte("\n"))
}

func asRefusal(err error) *client.Error {
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		return refusal
	}
	return client.Errorf(client.CodeInternalError, "%v", err)
}

func invalidArguments(format string, args ...any) error {
	return client.Errorf(client.CodeInvalidArguments, format, args...)
}

// dropConnection ends the current request with no answer.
func dropConnection() { panic(http.ErrAbortHandler) }
