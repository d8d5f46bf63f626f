// Command flintdsim serves the stand-in for flintd, for tests that need it in
// a process or a pod of its own.
package main

import (
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/flint-operator/flint-operator/client"
	"github.com/flint-operator/flint-operator/test/flintdsim"
)

type flags struct {
	listen, control, tokenFile, home string
	project                          bool
}

func main() {
	var f flags
	flag.StringVar(&f.listen, "listen", "127.0.0.1:3546", "`address` of the REST API")
	flag.StringVar(&f.control, "control", "", "`address` of the test controls, which ask for no token (default: off)")
	flag.StringVar(&f.tokenFile, "token-file", "", "`file` that holds the token")
	flag.StringVar(&f.home, "home", "", "`folder` in which to keep the files token and port, as flintd does in ~/.flintd")
	flag.BoolVar(&f.project, "project", false, "add the project Library")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, f)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "flintdsim:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, f flags) error {
	if (f.home == "") == (f.tokenFile == "") {
		return errors.New("give either --token-file or --home")
	}
	if f.home != "" {
		f.tokenFile = filepath.Join(f.home, "token")
		if err := ensureToken(f.tokenFile); err != nil {
			return err
		}
	}
	token, err := client.TokenFile(f.tokenFile)(ctx)
	if err != nil {
		return err
	}
	daemon := flintdsim.New(flintdsim.Options{Token: token, Project: f.project})
	defer daemon.Close()

	failed := make(chan error, 2)
	if f.control != "" {
		controls, err := serve("its controls", f.control, daemon.ControlHandler(), failed)
		if err != nil {
			return err
		}
		defer controls.Close()
	}
	api, err := serve("the REST API", f.listen, daemon, failed)
	if err != nil {
		return err
	}
	defer api.Close()
	if f.home != "" {
		portFile := filepath.Join(f.home, "port")
		if err := os.WriteFile(portFile, fmt.Appendln(nil, api.Addr().(*net.TCPAddr).Port), 0o600); err != nil {
			return err
		}
		defer os.Remove(portFile)
	}

	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return nil
	}
}

func ensureToken(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(rand.Text()+"\n"), 0o600)
}

func serve(what, address string, handler http.Handler, failed chan<- error) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("serving %s: %w", what, err)
	}
	log.Printf("The stand-in for flintd serves %s at http://%s", what, listener.Addr())
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	go func() { failed <- server.Serve(listener) }()
	return listener, nil
}
