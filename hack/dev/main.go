// Command dev is "make dev-up", "make dev-down" and "make demo". It keeps a
// control plane, the manager and a flintd running on loopback, with all their
// state in the folder .dev.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
)

var commands = map[string]func(context.Context, folder) error{
	"up":    up,
	"down":  down,
	"demo":  demo,
	"serve": serve, // the background process that up starts
}

func main() {
	if len(os.Args) != 2 || commands[os.Args[1]] == nil {
		fmt.Fprintln(os.Stderr, "usage, from the root of the repository: make dev-up, make dev-down or make demo")
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	dir, err := filepath.Abs(".dev")
	if err == nil {
		err = commands[os.Args[1]](ctx, folder(dir))
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "dev:", err)
		os.Exit(1)
	}
}
