package contract

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
)

// host is a server that Tools fetch from. It shows when Examples run, with no help from the daemon.
type host struct {
	url   string
	hits  atomic.Int32
	reply atomic.Value
	held  sync.RWMutex
}

func newHost(t *testing.T) *host {
	h := &host{}
	h.reply.Store("ok")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		h.hits.Add(1)
		h.held.RLock()
		defer h.held.RUnlock()
		_, _ = io.WriteString(w, h.reply.Load().(string))
	}))
	t.Cleanup(server.Close)
	h.url = server.URL
	return h
}

// body is a Body that answers what the host does.
func (h *host) body() string { return fmt.Sprintf("return (await ctx.fetch(%q)).body", h.url) }

// hold keeps requests waiting until it is released or the test ends.
func (h *host) hold(t *testing.T) (release func()) {
	h.held.Lock()
	release = sync.OnceFunc(h.held.Unlock)
	t.Cleanup(release)
	return release
}
