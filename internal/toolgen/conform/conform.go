// Package conform holds a tool process, in any language, to the protocol.
package conform

import (
	"context"
	_ "embed" // for the listing and the cases
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/flint-operator/flint-operator/internal/listing"
)

const module = "./conformance"

//go:embed listing.json
var listingFile []byte

// Cases are the calls that Run makes, with their expected outcomes.
//
//go:embed cases.txt
var Cases string

// WriteListing writes the declarations that the process must implement.
func WriteListing(w io.Writer) error {
	l, err := listing.Parse(listingFile)
	if err != nil {
		return err
	}
	if err := l.Complete(); err != nil {
		return err
	}
	data, err := l.Format()
	if err == nil {
		_, err = w.Write(data)
	}
	return err
}

// Options say what to run.
type Options struct {
	Command []string
	// Timeout bounds each check.
	Timeout time.Duration
	// Report gets a line for each failure, and a total.
	Report io.Writer
}

type check struct {
	name string
	run  func(*process) error
}

// Run makes every check, and returns an error if any fails. The checks share
// one process until a failure, so that one fault is reported once.
func Run(ctx context.Context, opts Options) error {
	checks := slices.Concat([]check{{"describe", describe}}, caseChecks(), limitChecks(), protocolChecks)
	var p *process
	failed := 0
	for i, c := range checks {
		if p == nil {
			var err error
			if p, err = start(ctx, opts.Command); err != nil {
				return err
			}
		}
		err := p.within(opts.Timeout, c.run)
		if err == nil {
			continue
		}
		failed++
		fmt.Fprintf(opts.Report, "FAIL %.200s\n     %v\n", c.name, err)
		if stderr := p.stop(); stderr != "" {
			fmt.Fprintf(opts.Report, "     its standard error ends: %q\n", stderr)
		}
		if p = nil; i == 0 {
			return fmt.Errorf("%s does not serve the conformance listing; see conform --listing", opts.Command[0])
		}
	}
	if p != nil {
		p.stop()
	}
	if failed > 0 {
		return fmt.Errorf("%d of %d checks failed", failed, len(checks))
	}
	_, err := fmt.Fprintf(opts.Report, "all %d checks passed\n", len(checks))
	return err
}
