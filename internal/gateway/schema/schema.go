// Package schema checks JSON against a tool's JSON Schema, with exact numbers.
// Neither the schema nor the value is trusted, so time and memory are bounded.
package schema

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/flint-operator/flint-operator/internal/gateway/budget"
	"github.com/flint-operator/flint-operator/internal/visible"
)

const (
	// A namespace checks one large value and one small one at a time, so that a
	// long check delays no short one, and no other namespace's.
	largeValue = 128 << 10
	// valueCost is the most memory that one decoded value takes beside its text.
	valueCost = 200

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
	// ErrBusy reports a value that was not checked, because its call ended first or
	// its namespace has no memory left.
	ErrBusy = errors.New("the value could not be checked now")
)

// Schema is safe for concurrent use.
type Schema struct {
	text []byte
	// small and large are compiled apart, since each checks one value at a time.
	small, large compiled
}

// compiled is a validator from its first use on. Most of a long list's tools are never called.
type compiled struct {
	mu        sync.Mutex
	validator *validator
	fault     error
}

// New returns the schema with this text.
func New(text []byte) *Schema { return &Schema{text: text} }

// Check returns what is wrong with value, in words for its author. It spends the
// time and memory of account, and ends with ctx.
func (s *Schema) Check(ctx context.Context, account budget.Account, value []byte) error {
	lane, c := "small", &s.small
	if len(value) > largeValue {
		lane, c = "large", &s.large
	}
	err := account.Compute(ctx, lane, func() error {
		c.mu.Lock()
		defer c.mu.Unlock()
		if err := c.compile(s.text, account); err != nil {
			return err
		}
		memory := account.Lease()
		defer memory.Release()
		values := 1 + bytes.Count(value, []byte(",")) + bytes.Count(value, []byte("[")) + bytes.Count(value, []byte(":"))
		if !memory.Take(len(value) + valueCost*min(values, MaxValues)) {
			return errNoRoom
		}
		return c.validator.check(ctx, value)
	})
	if err != nil && errors.Is(err, ctx.Err()) {
		return fmt.Errorf("%w: the call ended first, as the schema is slow to check or others of its namespace are", ErrBusy)
	}
	return err
}

var errNoRoom = fmt.Errorf("%w: the gateway has no memory left for this tool; try again shortly", ErrBusy)

func (c *compiled) compile(text []byte, account budget.Account) error {
	if c.validator != nil || c.fault != nil {
		return c.fault
	}
	v := &validator{account: account}
	err := v.compile(text)
	switch {
	case err == nil:
		budget.GiveWhenCollected(account, v, v.cost)
		c.validator = v
		return nil
	case v.noRoom:
		err = errNoRoom
	default:
		c.fault = fmt.Errorf("%w: %s", ErrUnusable, visible.Clip(err.Error(), maxFaultText))
		err = c.fault
	}
	account.Give(v.cost)
	return err
}

func (v *validator) check(ctx context.Context, value []byte) error {
	tree, size, err := decode(value)
	if err != nil {
		return err
	}
	steps := baseSteps + stepsPerValue*size.values
	first := v.verdict
	if _, isString := tree.(string); isString {
		// The library copies a string for each subschema, and verdict adds three.
		first = v.explained
	}
	if err := v.run(ctx, first, tree, steps); err == nil || v.stopped != nil {
		return err
	}
	if size.values*size.depth < maxExplained {
		if invalid, ok := errors.AsType[*jsonschema.ValidationError](v.run(ctx, v.explained, tree, steps/(1+size.depth/4))); ok {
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
