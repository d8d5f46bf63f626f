// Command text is a tool process made of three ordinary Go functions.
package main

import (
	"context"
	"math/big"
	"strings"

	"github.com/flint-operator/flint-operator/toolkit"
)

type textArgs struct {
	Text string
}

func wordCount(_ context.Context, args textArgs) (int, error) {
	return len(strings.Fields(args.Text)), nil
}

func echo(_ context.Context, args textArgs) (string, error) {
	return args.Text, nil
}

func add(_ context.Context, args struct{ A, B toolkit.Int }) (toolkit.Int, error) {
	return toolkit.IntFromBig(new(big.Int).Add(args.A.Big(), args.B.Big())), nil
}

func main() {
	toolkit.Main(
		toolkit.Func("./tools.word_count", "Counts the words in a text.", wordCount),
		toolkit.Func("./tools.echo", "Returns the text unchanged.", echo),
		toolkit.Func("./tools.add", "Adds two integers of any size.", add),
	)
}
