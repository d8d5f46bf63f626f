package flintdsim

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync/atomic"

	"github.com/flint-operator/flint-operator/client"
)

// TB is the part of [testing.TB] that a Server needs.
type TB interface {
	Helper()
	Cleanup(func())
	Fatalf(format string, args ...any)
}

// Server is a Daemon on a loopback port, for one test. Where a control of the
// Daemon returns an error, the Server's fails the test instead, so other
// goroutines than the test's own should use the Daemon's.
type Server struct {
	*Daemon
	URL string
	// Client follows the token through SetToken.
	Client *client.Client

	t           TB
	interceptor atomic.Pointer[http.HandlerFunc]
}

// Serve starts a daemon that stops when the test ends.
func Serve(t TB, opts Options) *Server {
	t.Helper()
	s := &Server{Daemon: New(opts), t: t}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if handler := s.interceptor.Load(); handler != nil && *handler != nil {
			(*handler)(w, r)
			return
		}
		s.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	t.Cleanup(s.Close)
	s.URL = server.URL

	var err error
	s.Client, err = client.New(s.URL, "", client.WithTokenSource(func(context.Context) (string, error) { return s.Token(), nil }))
	s.check(err)
	t.Cleanup(s.Client.Close)
	return s
}

// Intercept has handler answer in the daemon's place, as a broken proxy would,
// until Intercept(nil). It can pass a request on to s.ServeHTTP.
func (s *Server) Intercept(handler http.HandlerFunc) { s.interceptor.Store(&handler) }

// Create is [Daemon.Create].
func (s *Server) Create(spec Tool) Row {
	s.t.Helper()
	return s.must(s.Daemon.Create(spec))
}

// CreateMany is [Daemon.CreateMany].
func (s *Server) CreateMany(spec Tool, n int) {
	s.t.Helper()
	s.check(s.Daemon.CreateMany(spec, n))
}

// Edit is [Daemon.Edit].
func (s *Server) Edit(spec Tool) Row {
	s.t.Helper()
	return s.must(s.Daemon.Edit(spec))
}

// Restore is [Daemon.Restore].
func (s *Server) Restore(name string, n int) Row {
	s.t.Helper()
	return s.must(s.Daemon.Restore(name, n))
}

// Retire is [Daemon.Retire].
func (s *Server) Retire(name string) Row {
	s.t.Helper()
	return s.must(s.Daemon.Retire(name))
}

// Verify is [Daemon.Verify].
func (s *Server) Verify(name string) Row {
	s.t.Helper()
	return s.must(s.Daemon.Verify(name))
}

func (s *Server) must(row Row, err error) Row {
	s.t.Helper()
	s.check(err)
	return row
}

func (s *Server) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatalf("stand-in flintd: %v", err)
	}
}
