//go:build linux

// Command relay is the first process of a tool pod.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/flint-operator/flint-operator/internal/relay"
	"github.com/flint-operator/flint-operator/internal/relay/netcheck"
	"github.com/flint-operator/flint-operator/internal/relay/wire"
	"github.com/flint-operator/flint-operator/internal/version"
)

const usage = `Usage:
  relay install PATH                   copy this program to PATH
  relay run [flags] -- COMMAND [ARG]…  serve COMMAND, one process for each connection
  relay --version`

const certificateInterval = 5 * time.Second

func main() {
	slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, nil)).With("logger", "relay"))
	var err error
	switch args := os.Args[1:]; {
	case len(args) == 2 && args[0] == "install":
		err = relay.Install(args[1])
	case len(args) > 0 && args[0] == "run":
		err = run(args[1:])
	case len(args) == 1 && args[0] == "--version":
		fmt.Println("relay", version.String())
	case len(args) == 1 && (args[0] == "--help" || args[0] == "-h"):
		fmt.Println(usage)
	default:
		err = errors.New(usage)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

type settings struct {
	relay.Options
	listen, tlsDir, declarations string
	networkCheck                 string
	networkTimeout               time.Duration
}

func run(args []string) error {
	var s settings
	flags := flag.NewFlagSet("relay run", flag.ExitOnError)
	flags.StringVar(&s.Protocol, "protocol", "Flow", "how to check the tool: Flow, MCP or Raw")
	flags.StringVar(&s.declarations, "declarations", "", "a listing `file` that a Flow tool must match")
	flags.StringVar(&s.listen, "listen", ":"+strconv.Itoa(wire.Port), "the `address` to serve on once the tool is ready")
	flags.StringVar(&s.tlsDir, "tls-dir", "/flint/tls", "the `folder` with tls.crt, tls.key and ca.crt")
	flags.StringVar(&s.networkCheck, "network-check", "", "start no tool until the check at this `address` shows that the NetworkPolicy is enforced")
	flags.DurationVar(&s.networkTimeout, "network-check-timeout", 20*time.Second, "how long to wait for that")
	flags.DurationVar(&s.StartTimeout, "start-timeout", relay.DefaultStartTimeout, "how long the tool may take to list its tools")
	flags.DurationVar(&s.DrainTimeout, "drain-timeout", relay.DefaultDrainTimeout, "how long open connections may last after SIGTERM")
	flags.IntVar(&s.MaxProcesses, "max-processes", relay.DefaultMaxProcesses, "how many tool processes may run at once")
	terminationLog := flags.String("termination-log", "/dev/termination-log", "the `file` that tells Kubernetes why the tool is not ready")
	_ = flags.Parse(args)
	if s.Command = flags.Args(); len(s.Command) == 0 {
		return errors.New("relay run needs the tool's command after --")
	}
	if s.MaxProcesses < 1 {
		return errors.New("--max-processes must be 1 or more")
	}

	ctx, stop := signal.NotifyContext(context.Background(), unix.SIGTERM, unix.SIGINT)
	defer stop()
	err := serve(ctx, s)
	if ctx.Err() != nil {
		return nil
	}
	if fault, ok := errors.AsType[*wire.Fault](err); ok {
		// Without O_CREATE: outside a pod there is no such file, and none is wanted.
		if file, err := os.OpenFile(*terminationLog, os.O_WRONLY|os.O_TRUNC, 0); err == nil {
			fmt.Fprint(file, fault)
			file.Close()
		}
	}
	return err
}

func serve(ctx context.Context, s settings) (err error) {
	// Copying needs little, and each processor costs memory that counts against the tool.
	runtime.GOMAXPROCS(min(runtime.GOMAXPROCS(0), 2))
	// Tools run as the same user, and must not be able to attach to this process.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return fmt.Errorf("shielding the relay from its tools: %w", err)
	}
	// Renewals and reaping go on while the relay drains.
	lifetime := context.WithoutCancel(ctx)
	if s.Identity, err = relay.FollowCertificates(lifetime, s.tlsDir, certificateInterval); err != nil {
		return err
	}
	if s.declarations != "" {
		if s.Declarations, err = relay.ReadDeclarations(s.declarations); err != nil {
			return err
		}
	}
	if s.networkCheck != "" {
		start := time.Now()
		checking, cancel := context.WithTimeout(ctx, s.networkTimeout)
		defer cancel()
		if err := netcheck.Await(checking, s.networkCheck); err != nil {
			return err
		}
		slog.Info("The NetworkPolicy is enforced", "waited", time.Since(start).Round(time.Millisecond))
	}
	r := relay.New(s.Options)
	r.AdoptOrphans(lifetime)
	if err := r.Check(ctx); err != nil {
		return err
	}
	listener, err := (&net.ListenConfig{KeepAliveConfig: wire.KeepAlive}).Listen(ctx, "tcp", s.listen)
	if err != nil {
		return err
	}
	slog.Info("Ready", "address", listener.Addr())
	go debug.FreeOSMemory()
	r.Serve(ctx, listener)
	return nil
}
