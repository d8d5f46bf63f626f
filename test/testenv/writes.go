package testenv

import (
	"net/http"
	"strings"
	"sync"
)

// Writes returns "METHOD PATH" for each write that the manager in this process
// has sent to a namespace, Events included. An empty namespace is all of them.
func (e *Env) Writes(namespace string) []string {
	e.writes.mu.Lock()
	defer e.writes.mu.Unlock()
	var out []string
	for _, write := range e.writes.all {
		if namespace == "" || strings.Contains(write, "/namespaces/"+namespace+"/") {
			out = append(out, write)
		}
	}
	return out
}

type writeCounter struct {
	mu  sync.Mutex
	all []string
}

func (w *writeCounter) wrap(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(r *http.Request) (*http.Response, error) {
		// A review is a POST that stores nothing.
		if r.Method != http.MethodGet && !strings.HasSuffix(r.URL.Path, "reviews") {
			w.mu.Lock()
			w.all = append(w.all, r.Method+" "+r.URL.Path)
			w.mu.Unlock()
		}
		return next.RoundTrip(r)
	})
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }
