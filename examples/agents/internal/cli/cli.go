// Package cli is the command line that the three example agents share.
package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"unicode"

	"github.com/flint-operator/flint-operator/client"
)

// MaxTurns bounds an agent's loop.
const MaxTurns = 20

// ErrTooManyTurns ends a loop that has reached [MaxTurns].
var ErrTooManyTurns = fmt.Errorf("the model still called tools after %d turns; ask for less at a time", MaxTurns)

// Task is what an agent is given.
type Task struct {
	Flint  *client.Client
	Meta   client.Meta
	Model  string
	Prompt string
}

// Main runs agent on the prompt in the arguments, and prints its answer.
func Main(harness, defaultModel string, agent func(context.Context, Task) (string, error)) {
	model := flag.String("model", defaultModel, "the model to ask")
	flag.Parse()
	task := Task{
		Meta:   client.Meta{Harness: harness, Model: *model, SessionID: rand.Text()},
		Model:  *model,
		Prompt: strings.Join(flag.Args(), " "),
	}
	answer, err := run(task, agent)
	if err != nil {
		fmt.Fprintln(os.Stderr, "error:", printable(err.Error()))
		os.Exit(1)
	}
	fmt.Println(printable(answer))
}

// printable keeps what a model or a Tool wrote from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

func run(task Task, agent func(context.Context, Task) (string, error)) (answer string, err error) {
	if task.Prompt == "" {
		return "", errors.New(`no prompt; give one as the argument, such as "Write a tool that counts words"`)
	}
	if url := os.Getenv("FLINTD_URL"); url != "" {
		task.Flint, err = client.New(url, os.Getenv("FLINTD_TOKEN"))
	} else {
		task.Flint, err = client.FromHome("")
	}
	if err != nil {
		return "", fmt.Errorf("%w (to use another daemon, set FLINTD_URL and FLINTD_TOKEN)", err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	return agent(ctx, task)
}
