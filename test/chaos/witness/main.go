// Command witness is the tool of the chaos run. It notes each call in a file before it does
// anything else, so that the note outlives the pod.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/flint-operator/flint-operator/toolkit"
)

type args struct {
	ID string `flow:"id"`
	// Millis is how long the call takes.
	Millis int
	Fail   bool
}

func main() {
	// Appends of one line are atomic, so every process of every pod shares the file.
	record, err := os.OpenFile("/workspace/calls", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		log.Fatal(err)
	}
	note := func(_ context.Context, call args) (string, error) {
		if _, err := fmt.Fprintln(record, time.Now().UnixNano(), call.ID); err != nil {
			return "", err
		}
		time.Sleep(time.Duration(call.Millis) * time.Millisecond)
		if call.Fail {
			return "", toolkit.Failed(call.ID)
		}
		return call.ID, nil
	}
	toolkit.Main(toolkit.Func("./tools.note", "Notes a call, and answers with its id.", note, toolkit.Fails[string]()))
}
