package toolkit

import (
	"context"
	"reflect"
)

// Tool is one function that a process serves.
type Tool struct {
	identity, description  string
	params, result, failed reflect.Type
	invoke                 func(ctx context.Context, args reflect.Value) (reflect.Value, error)
	// listing declares a generated tool. It is empty if the Go types do.
	listing string
}

// Option adjusts a tool.
type Option func(*Tool)

// Func makes a tool of fn, with an identity such as "./tools.word_count". The
// fields of the struct Args are its parameters. Its schemas and fingerprint are
// derived from the types, and [NewServer] reports a type that has no Flow form.
func Func[Args, Result any](identity, description string, fn func(context.Context, Args) (Result, error), opts ...Option) Tool {
	t := Tool{
		identity:    identity,
		description: description,
		params:      reflect.TypeFor[Args](),
		result:      reflect.TypeFor[Result](),
		invoke: func(ctx context.Context, args reflect.Value) (reflect.Value, error) {
			result, err := fn(ctx, *pointer[Args](args))
			return reflect.ValueOf(&result).Elem(), err
		},
	}
	for _, opt := range opts {
		opt(&t)
	}
	return t
}

// Fails declares E as the tool's error type, so that it may return [Failed].
func Fails[E any]() Option {
	return func(t *Tool) { t.failed = reflect.TypeFor[E]() }
}

// Declared makes a listing describe the tool, in place of its Go types. It is
// for the code that flint-toolgen writes.
func Declared(listing string) Option {
	return func(t *Tool) { t.listing = listing }
}
