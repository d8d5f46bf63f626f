package wire_test

import (
	"crypto/tls"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/flint-operator/flint-operator/internal/pki"
	"github.com/flint-operator/flint-operator/internal/relay/wire"
)

// A pod's answer is its author's to choose, and is decoded in the manager's memory.
func TestInspectBoundsWhatAPodSends(t *testing.T) {
	authority := must(pki.NewAuthority(time.Now()))
	relay, manager := must(authority.Identity(pki.Binding("team", "tool"), time.Now())), must(authority.Identity(pki.Manager("system"), time.Now()))
	inspect := func(count int) ([]wire.Tool, error) {
		listener := must(tls.Listen("tcp", "127.0.0.1:0", relay.RelayServer()))
		defer listener.Close()
		go func() {
			if conn, err := listener.Accept(); err == nil {
				fmt.Fprintf(conn, "{\"tools\":[%s{}]}\n", strings.Repeat(`{"name":"./tools.a_name_of_usual_length"},`, count-1))
				conn.Close()
			}
		}()
		return wire.Inspect(t.Context(), listener.Addr().String(), manager.RelayClient("team", "tool"))
	}
	if tools, err := inspect(20_000); err != nil || len(tools) != 20_000 {
		t.Errorf("got %d tools and %v", len(tools), err)
	}
	if tools, err := inspect(100_000); err == nil || !strings.Contains(err.Error(), "over 1024 KiB") {
		t.Errorf("past the limit, got %d tools and %v", len(tools), err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
