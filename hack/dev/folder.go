package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// folder is the absolute path of .dev.
type folder string

// The files in it.
const (
	lockFile   = "lock"
	logFile    = "log"
	stateFile  = "state.json"
	envFile    = "env"
	kubeconfig = "kubeconfig"
	// scratch is the servers' TMPDIR, and so holds etcd's data and every key.
	scratch = "tmp"
)

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

// lock marks this process as the folder's server until it exits. Unlike a pid
// file, a lock cannot outlive a crash or a reboot and then name a stranger.
func (f folder) lock() (*os.File, error) {
	file, err := os.OpenFile(f.path(lockFile), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.FcntlFlock(file.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_WRLCK}); err != nil {
		file.Close()
		return nil, fmt.Errorf("another process serves %s: %w", f, err)
	}
	return file, nil
}

// holds reports whether lock is still the folder's lock file.
func (f folder) holds(lock *os.File) bool {
	held, err1 := lock.Stat()
	named, err2 := os.Stat(f.path(lockFile))
	return err1 == nil && err2 == nil && os.SameFile(held, named)
}

// server returns the id of the process that holds the lock, or 0. That process
// must not call it: closing any descriptor of the file would drop its lock.
func (f folder) server() (int, error) {
	file, err := os.Open(f.path(lockFile))
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	defer file.Close()
	holder := syscall.Flock_t{Type: syscall.F_WRLCK}
	if err := syscall.FcntlFlock(file.Fd(), syscall.F_GETLK, &holder); err != nil || holder.Type == syscall.F_UNLCK {
		return 0, err
	}
	if holder.Pid <= 0 {
		return 0, fmt.Errorf("%s is served from another container or machine; run make dev-down there", f)
	}
	return int(holder.Pid), nil
}

// clear removes what a server made, but for its log.
func (f folder) clear() error {
	var errs []error
	for _, name := range []string{stateFile, envFile, kubeconfig, scratch} {
		errs = append(errs, os.RemoveAll(f.path(name)))
	}
	return errors.Join(errs...)
}

// state is written once everything is ready.
type state struct {
	PID        int
	Flintd     flintd
	Kubectl    string
	WeatherURL string
}

func (f folder) readState() (s state, err error) {
	text, err := os.ReadFile(f.path(stateFile))
	if err == nil {
		err = json.Unmarshal(text, &s)
	}
	return s, err
}

func (f folder) writeState(s state) error {
	bin := filepath.Join(filepath.Dir(string(f)), "bin")
	env := fmt.Sprintf("export KUBECONFIG=%s\nexport PATH=%s:%s:\"$PATH\"\nexport FLINTD_URL=%s\nexport FLINTD_TOKEN=%s\n",
		quote(f.path(kubeconfig)), quote(bin), quote(filepath.Dir(s.Kubectl)), quote(s.Flintd.URL), quote(s.Flintd.Token))
	if err := os.WriteFile(f.path(envFile), []byte(env), 0o600); err != nil {
		return err
	}
	text, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return os.WriteFile(f.path(stateFile), text, 0o600)
}

// quote makes text one word for a shell.
func quote(text string) string {
	if text != "" && !strings.ContainsFunc(text, needsQuotes) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func needsQuotes(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("-_./:=", r)
}
