package schema

import (
	"errors"
	"fmt"
	"regexp"
	"sync"
	"time"

	"github.com/dlclark/regexp2/v2"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

const (
	// MaxSchema bounds a schema's text.
	MaxSchema = 512 << 10

	matchTimeout = 250 * time.Millisecond
	// stepTime is what one step of a check is worth, when time is charged.
	stepTime = 10 * time.Microsecond
)

var errTooCostly = fmt.Errorf("%w: checking the value against the schema takes too long; send a smaller or flatter one", ErrLimit)

// validator is a compiled schema that counts its steps, and so checks one value at a time.
type validator struct {
	// verdict stops at the first fault and describes none. explained finds them all.
	verdict, explained *jsonschema.Schema

	mu    sync.Mutex
	steps int
}

func compile(text []byte) (*validator, error) {
	if len(text) > MaxSchema {
		return nil, fmt.Errorf("it is longer than %d KiB", MaxSchema>>10)
	}
	tree, _, err := decode(text)
	if err != nil {
		return nil, err
	}
	const own, negated = "flint:///schema", "flint:///verdict"
	v, compiler := new(validator), jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft2020)
	// The default loader would let a tool's $ref read the gateway's files.
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	compiler.UseRegexpEngine(v.compilePattern)
	// A vocabulary is the one way to be shown every subschema.
	var subschemas []*jsonschema.Schema
	compiler.AssertVocabs()
	compiler.RegisterVocabulary(&jsonschema.Vocabulary{URL: "flint:///steps", Compile: func(ctx *jsonschema.CompilerContext, _ map[string]any) (jsonschema.SchemaExt, error) {
		subschemas = append(subschemas, ctx.Enqueue(nil))
		return nil, nil
	}})
	// Under "not", the library only wants to know whether a value is valid.
	twice := map[string]any{"not": map[string]any{"not": map[string]any{"$ref": own}}}
	if err := errors.Join(compiler.AddResource(own, tree), compiler.AddResource(negated, twice)); err != nil {
		return nil, err
	}
	if v.explained, err = compiler.Compile(own); err != nil {
		return nil, err
	}
	v.verdict, err = compiler.Compile(negated)
	// A format is checked before any subschema is entered. The schema's own are
	// dropped: they are annotations, and tools differ on what each one allows.
	step := &jsonschema.Format{Validate: func(any) error { v.spend(1); return nil }}
	for _, subschema := range subschemas {
		subschema.Format = step
	}
	return v, err
}

func (v *validator) run(schema *jsonschema.Schema, tree any, steps int) (err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	defer func() {
		// The library has no other way to be stopped.
		if v.steps < 0 && recover() != nil {
			err = errTooCostly
		}
	}()
	v.steps = steps
	return schema.Validate(tree)
}

func (v *validator) spend(steps int) {
	if v.steps -= steps; v.steps < 0 {
		panic(errTooCostly)
	}
}

// compilePattern prefers Go's linear-time engine. Schemas are written for
// JavaScript's, though, and zod's own use the lookahead that Go's lacks.
func (v *validator) compilePattern(pattern string) (jsonschema.Regexp, error) {
	if linear, err := regexp.Compile(pattern); err == nil {
		return linear, nil
	}
	compiled, err := regexp2.Compile(pattern, regexp2.ECMAScript|regexp2.Unicode)
	if err != nil {
		return nil, err
	}
	compiled.MatchTimeout = matchTimeout
	return backtracking{compiled, v}, nil
}

type backtracking struct {
	*regexp2.Regexp
	validator *validator
}

func (b backtracking) MatchString(s string) bool {
	began := time.Now()
	matched, err := b.Regexp.MatchString(s)
	if err != nil {
		b.validator.spend(b.validator.steps + 1)
	}
	b.validator.spend(int(time.Since(began) / stepTime))
	return matched
}
