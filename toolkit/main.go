package toolkit

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/flint-operator/flint-operator/internal/version"
)

// Main is the whole of a tool process's main function, and does not return. It
// serves on standard input and output, or prints what --listing or --version asks
// for. It calls flag.Parse, so the program may define flags of its own first.
func Main(tools ...Tool) {
	if err := runMain(tools); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", filepath.Base(os.Args[0]), err)
		os.Exit(1)
	}
	os.Exit(0)
}

func runMain(tools []Tool) error {
	server, err := NewServer(tools...)
	if err != nil {
		return err
	}
	printListing := flag.Bool("listing", false, "print the tools' declarations and exit")
	printVersion := flag.Bool("version", false, "print the version and exit")
	flag.IntVar(&server.MaxConcurrent, "max-concurrent", DefaultMaxConcurrent, "how many calls run at once")
	flag.Parse()
	switch {
	case *printVersion:
		_, err := fmt.Println(version.String())
		return err
	case *printListing:
		data, err := server.Listing()
		if err == nil {
			_, err = os.Stdout.Write(data)
		}
		return err
	}
	return server.ServeStdio(context.Background())
}

// ServeStdio is [Server.Serve] on standard input and output, with a drain on
// SIGTERM or SIGINT; a second signal ends the process. From here on, what the
// program or its children print goes to standard error, and cannot corrupt a reply.
func (s *Server) ServeStdio(ctx context.Context) error {
	in, out, err := claimStdio()
	if err != nil {
		return fmt.Errorf("taking over standard input and output: %w", err)
	}
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGTERM, os.Interrupt)
	defer stop()
	context.AfterFunc(ctx, stop)
	return s.Serve(ctx, in, out)
}
