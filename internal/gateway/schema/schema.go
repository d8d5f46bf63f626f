// Package schema checks JSON against a tool's JSON Schema, with exact numbers.
// Neither the schema nor the value is trusted, so time and memory are bounded.
package schema

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/flint-operator/flint-operator/internal/visible"
)

const (
	// A decoded value takes many times the room of its text, so large ones take turns.
	largeValue  = 128 << 10
	largeAtOnce = 2

	// A check may visit this many subschemas. Branches that share a recursive
	// reference could otherwise take time that doubles with each level.
	baseSteps, stepsPerValue = 100_000, 16
	// Each fault holds its whole path, so they are sought only while values times depth is below this.
	maxExplained = 2_000_000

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
	// small and large are compiled apart, so that a long check delays no short one.
	small, large func() (*validator, error)
}

// New returns the schema with this text. It is compiled at its first use, since
// most of a long list's tools are never called.
func New(text []byte) *Schema {
	build := func() (*validator, error) { return compile(text) }
	return &Schema{small: sync.OnceValues(build), large: sync.OnceValues(build)}
}

// Check returns what is wrong with value, in words for its author.
func (s *Schema) Check(value []byte) error {
	compiled := s.small
	if len(value) > largeValue {
		compiled = s.large
		largeTurns <- struct{}{}
		defer func() { <-largeTurns }()
	}
	v, err := compiled()
	if err != nil {
		return fmt.Errorf("%w: %s", ErrUnusable, visible.Clip(err.Error(), maxFaultText))
	}
	tree, size, err := decode(value)
	if err != nil {
		return err
	}
	steps := baseSteps + stepsPerValue*size.values
	if err := v.run(v.verdict, tree, steps); err == nil || errors.Is(err, ErrLimit) {
		return err
	}
	if size.values*size.depth < maxExplained {
		if invalid, ok := errors.AsType[*jsonschema.ValidationError](v.run(v.explained, tree, steps/(1+size.depth/4))); ok {
			return errors.New(strings.Join(faults(nil, invalid), "; "))
		}
	}
	return errors.New("the value is too large or deep to say where; try a smaller one")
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
