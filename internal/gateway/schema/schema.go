// Package schema checks JSON against a tool's JSON Schema, with exact numbers
// and in bounded memory.
package schema

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/dlclark/regexp2/v2"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/flint-operator/flint-operator/internal/visible"
)

const (
	// A decoded value takes many times the room of its text, so large ones take turns.
	largeValue   = 128 << 10
	largeAtOnce  = 2
	matchTimeout = 250 * time.Millisecond
	maxFaults    = 3
	maxFaultText = 300
)

var (
	// ErrUnusable reports a schema that nothing can be checked against.
	ErrUnusable = errors.New("the schema is unusable")
	// ErrLimit reports a value that is past a limit of this package.
	ErrLimit = errors.New("past a limit")

	largeTurns = make(chan struct{}, largeAtOnce)
)

// Schema is safe for concurrent use.
type Schema struct {
	compiled func() (*jsonschema.Schema, error)
}

// New returns the schema with this text. It is compiled at its first use, since
// most of a long list's tools are never called.
func New(text []byte) *Schema {
	return &Schema{sync.OnceValues(func() (*jsonschema.Schema, error) { return compile(text) })}
}

// Check returns what is wrong with value, in words for its author.
func (s *Schema) Check(value []byte) error {
	compiled, err := s.compiled()
	if err != nil {
		return fmt.Errorf("%w: %s", ErrUnusable, visible.Clip(err.Error(), maxFaultText))
	}
	if len(value) > largeValue {
		largeTurns <- struct{}{}
		defer func() { <-largeTurns }()
	}
	tree, err := decode(value)
	if err != nil {
		return err
	}
	err = compiled.Validate(tree)
	if invalid, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		return errors.New(strings.Join(faults(nil, invalid), "; "))
	}
	return err
}

func compile(text []byte) (*jsonschema.Schema, error) {
	tree, err := decode(text)
	if err != nil {
		return nil, err
	}
	const url = "flint:///schema"
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft2020)
	// The default loader would let a tool's $ref read the gateway's files.
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	compiler.UseRegexpEngine(compilePattern)
	if err := compiler.AddResource(url, tree); err != nil {
		return nil, err
	}
	return compiler.Compile(url)
}

// faults appends the first few of an error's root causes.
func faults(found []string, err *jsonschema.ValidationError) []string {
	if len(err.Causes) == 0 {
		return append(found, visible.Clip(strings.TrimPrefix(err.Error(), "at '': "), maxFaultText))
	}
	for _, cause := range err.Causes {
		if len(found) == maxFaults {
			break
		}
		found = faults(found, cause)
	}
	return found
}

// compilePattern prefers Go's linear-time engine. Schemas are written for
// JavaScript's, though, and zod's own use the lookahead that Go's lacks.
func compilePattern(pattern string) (jsonschema.Regexp, error) {
	if linear, err := regexp.Compile(pattern); err == nil {
		return linear, nil
	}
	compiled, err := regexp2.Compile(pattern, regexp2.ECMAScript|regexp2.Unicode)
	if err != nil {
		return nil, err
	}
	compiled.MatchTimeout = matchTimeout
	return backtracking{compiled}, nil
}

type backtracking struct{ *regexp2.Regexp }

func (b backtracking) MatchString(s string) bool {
	matched, err := b.Regexp.MatchString(s)
	return matched && err == nil
}
