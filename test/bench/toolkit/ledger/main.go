// Command ledger serves one tool that returns a nested record with big numbers, for benchmarks.
package main

import (
	"context"

	"github.com/flint-operator/flint-operator/toolkit"
)

type ledger struct {
	Owner   string
	Opened  toolkit.Instant
	Entries []entry
}

type entry struct {
	Serial toolkit.Int
	Amount toolkit.Decimal
	Tags   toolkit.Set[string]
	Party  struct {
		Name    string
		Account int64
	}
	Memo *string
}

func echo(_ context.Context, args struct{ Ledger ledger }) (ledger, error) {
	return args.Ledger, nil
}

func main() {
	toolkit.Main(toolkit.Func("./tools.echo", "Returns the ledger unchanged.", echo))
}
