// Package integration tests the operator on a real API server, with the manager
// under its own RBAC and the stand-in in place of flintd.
//
// The tests share one API server and one manager, and each has its own
// namespace. A test that stops the manager must not call t.Parallel.
package integration

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/flint-operator/flint-operator/test/testenv"
)

// backupUser may restore other people's votes.
const backupUser = "backup"

var (
	env            *testenv.Env
	managerLog     lockedBuffer
	metricsAddress = testenv.FreeAddress()
)

func TestMain(m *testing.M) {
	// These tests mostly wait, so more can run at once than there are cores.
	_ = flag.Set("test.parallel", "8")
	var err error
	env, err = testenv.Start(testenv.Options{Logs: &managerLog, ManagerFlags: []string{
		"--backup-users=" + backupUser,
		fmt.Sprint("--max-undecided-requests=", undecidedLimit),
		"--notification-allow-ranges=127.0.0.0/8",
		"--metrics-bind-address=" + metricsAddress,
	}})
	code := 1
	if err == nil {
		code = m.Run()
		err = env.Stop()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	if path := filepath.Join(os.TempDir(), fmt.Sprintf("flint-manager-%d.log", os.Getpid())); code != 0 &&
		os.WriteFile(path, []byte(managerLog.String()), 0o600) == nil {
		fmt.Fprintln(os.Stderr, "The manager's log is in", path)
	}
	os.Exit(code)
}

// undecidedLimit is low, so that a test can reach it.
const undecidedLimit = 40

// withManagerDown runs f while no manager runs.
func withManagerDown(t *testing.T, f func()) {
	t.Helper()
	testenv.Must(t, env.StopManager())
	defer func() { testenv.Must(t, env.StartManager()) }()
	f()
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
