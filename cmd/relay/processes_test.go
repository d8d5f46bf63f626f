//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flint-operator/flint-operator/internal/relay/wire"
)

func TestNoDescendantIsLeft(t *testing.T) {
	t.Parallel()
	// A child, a daemon, and a daemon that has cleared its environment and has a child of its own.
	p := start(t, shell(`sleep 600 & echo $$ $!
		(setsid sleep 600 & echo $!)
		(env -i setsid sh -c 'sleep 600 & echo $$ $!; wait' &)
		exec cat`)...)
	descriptors := func() int {
		entries, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", p.cmd.Process.Pid))
		return len(entries)
	}
	before := descriptors()
	var pids []string
	for range 100 {
		conn := p.dial()
		for range 3 {
			pids = append(pids, strings.Fields(p.line(conn))...)
		}
		conn.Close()
	}
	if len(pids) != 500 {
		t.Fatalf("the tools named %d processes, want 500", len(pids))
	}
	p.eventually("every descendant to go", func() bool { return !slices.ContainsFunc(pids, exists) })
	p.eventually("every descriptor to close", func() bool { return descriptors() <= before })
}

func TestADaemonLivesAsLongAsItsTool(t *testing.T) {
	t.Parallel()
	p := start(t, shell("(setsid sleep 600 & echo $!); exec cat")...)
	older, newer := p.dial(), p.dial()
	olderDaemon, newerDaemon := p.line(older), p.line(newer)
	newer.Close()
	p.eventually("the closed tool's daemon to go", func() bool { return !exists(newerDaemon) })
	if p.expectEcho(older); !exists(olderDaemon) {
		t.Error("the daemon of a running tool was killed")
	}
}

func TestAStuckToolEndsWithItsClient(t *testing.T) {
	t.Parallel()
	p := start(t, shell("trap '' TERM; echo $$; exec sleep 600")...)
	conn := p.dial()
	pid := p.line(conn)
	// The tool reads nothing, so this fills every buffer on the way.
	_ = conn.SetWriteDeadline(time.Now().Add(500 * time.Millisecond))
	if _, err := conn.Write(make([]byte, 64<<20)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("the write ended with %v, want it held back", err)
	}
	conn.Close()
	p.eventually("the tool to be killed", func() bool { return !exists(pid) })
}

func TestProcessesAreBounded(t *testing.T) {
	t.Parallel()
	p := start(t, append([]string{"--max-processes=2"}, shell("exec cat")...)...)
	first, second := p.dial(), p.dial()
	_, err := p.try()
	if fault, ok := errors.AsType[*wire.Fault](err); !ok || fault.Reason != wire.Busy {
		t.Fatalf("the third connection got %v, want Busy", err)
	}
	p.expectEcho(second)
	first.Close()
	p.eventually("the place to come free", func() bool {
		_, err := p.try()
		return err == nil
	})
}
