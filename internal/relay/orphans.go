//go:build linux

package relay

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// sweepPause bounds the cost of a tool that orphans processes by the thousand.
const sweepPause = 20 * time.Millisecond

// AdoptOrphans does the work of PID 1 until ctx ends: it reaps what tools leave
// behind, and kills the descendants of a tool that has gone. It takes every child
// that is not a tool for an orphan, so the program must start no other.
func (r *Relay) AdoptOrphans(ctx context.Context) {
	// PID 1 adopts anyway. This is for a pod that shares its process namespace.
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
	wake := make(chan os.Signal, 1)
	signal.Notify(wake, unix.SIGCHLD)
	r.children.mu.Lock()
	defer r.children.mu.Unlock()
	r.children.changed = func() {
		select {
		case wake <- unix.SIGCHLD:
		default:
		}
	}
	go func() {
		defer signal.Stop(wake)
		for {
			select {
			case <-ctx.Done():
				return
			case <-wake:
				r.children.sweep()
				time.Sleep(sweepPause)
			}
		}
	}()
}

// child is what /proc says of one of this process's children.
type child struct {
	pid, session int
	zombie       bool
	started      uint64
	// mark is its markVariable entry, unless it has cleared its environment.
	mark string
}

// sweep kills one generation. Each death hands the next one over and wakes it again.
// It returns how many it found to kill.
func (c *children) sweep() (killed int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var tools, orphans []child
	for _, found := range listChildren() {
		if mark, ok := c.marks[found.pid]; ok {
			found.mark = mark
			tools = append(tools, found)
		} else {
			found.mark = readMark(found.pid)
			orphans = append(orphans, found)
		}
	}
	for _, orphan := range orphans {
		if orphan.zombie || !claimed(orphan, tools) {
			// A zombie may be the main thread of a process whose other threads run on.
			_ = unix.Kill(orphan.pid, unix.SIGKILL)
			_, _ = unix.Wait4(orphan.pid, nil, unix.WNOHANG, nil)
			killed++
		}
	}
	return killed
}

// KillOrphans ends what the last tools left behind. Call it after AdoptOrphans and
// Serve: the kernel does this only when the relay really is PID 1.
func (r *Relay) KillOrphans() {
	for end := time.Now().Add(stopStep); r.children.sweep() > 0 && time.Now().Before(end); {
		time.Sleep(sweepPause)
	}
}

// claimed reports whether a running tool may have started the orphan, as one that
// launches a browser in the background does.
func claimed(orphan child, tools []child) bool {
	for _, tool := range tools {
		if orphan.session == tool.pid || orphan.mark == tool.mark || orphan.mark == "" && tool.started <= orphan.started {
			return true
		}
	}
	return false
}

func listChildren() []child {
	entries, _ := os.ReadDir("/proc")
	self := strconv.Itoa(os.Getpid())
	var found []child
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		// The fields follow the command's name, which may hold anything. See proc_pid_stat(5).
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if len(fields) < 20 || fields[1] != self {
			continue
		}
		session, _ := strconv.Atoi(fields[3])
		started, _ := strconv.ParseUint(fields[19], 10, 64)
		found = append(found, child{pid: pid, session: session, zombie: fields[0] == "Z", started: started})
	}
	return found
}

func readMark(pid int) string {
	environment, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
	for entry := range bytes.SplitSeq(environment, []byte{0}) {
		if bytes.HasPrefix(entry, []byte(markVariable+"=")) {
			return string(entry)
		}
	}
	return ""
}
