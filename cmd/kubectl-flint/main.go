// Command kubectl-flint is the kubectl plugin. Under the names kubectl-approve and
// kubectl-deny it is those two commands alone.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"k8s.io/cli-runtime/pkg/genericiooptions"
	// Clusters that log in by OIDC need the same provider that kubectl has.
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc"

	"github.com/flint-operator/flint-operator/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second Ctrl-C ends a command that is stuck reading.
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Run(ctx, os.Args, genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr}))
}
