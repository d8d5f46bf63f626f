// Command sandbox is a tool process that reports what its pod was given.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/flint-operator/flint-operator/toolkit"
)

type args struct {
	Name string
}

// told returns an error as the result, since a refusal is what tests look for.
func told(result string, err error) (string, error) {
	if err != nil {
		return "error: " + err.Error(), nil
	}
	return result, nil
}

func env(_ context.Context, a args) (string, error) { return os.Getenv(a.Name), nil }

func read(_ context.Context, a args) (string, error) {
	data, err := os.ReadFile(a.Name)
	return told(string(data), err)
}

func write(_ context.Context, a args) (string, error) {
	return told("written", os.WriteFile(a.Name, []byte("kept"), 0o600))
}

func dial(ctx context.Context, a args) (string, error) {
	conn, err := (&net.Dialer{Timeout: 10 * time.Second}).DialContext(ctx, "tcp", a.Name)
	if err == nil {
		err = conn.Close()
	}
	return told("connected", err)
}

func main() {
	crash := flag.String("crash", "", "print this `text` to standard error and exit")
	serve := flag.Bool("serve", false, "be a web server on ports 8080 and 8081, and no tool")
	echo := flag.Bool("cat", false, "copy standard input to standard output")
	tools := []toolkit.Tool{
		toolkit.Func("./tools.env", "Returns an environment variable.", env),
		toolkit.Func("./tools.read", "Returns a file.", read),
		toolkit.Func("./tools.write", "Writes a file.", write),
		toolkit.Func("./tools.dial", "Connects to an address.", dial),
		// examples/text declares echo with another argument, so this one is stale.
		toolkit.Func("./tools.echo", "Returns the program's arguments.", func(context.Context, args) (string, error) {
			return fmt.Sprint(flag.Args()), nil
		}),
	}
	flag.Parse()
	switch {
	case *crash != "":
		fmt.Fprintln(os.Stderr, *crash)
		os.Exit(3)
	case *serve:
		go func() { panic(http.ListenAndServe(":8081", nil)) }()
		panic(http.ListenAndServe(":8080", nil))
	case *echo:
		_, _ = io.Copy(os.Stdout, os.Stdin)
	default:
		toolkit.Main(tools...)
	}
}
