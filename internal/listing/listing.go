// Package listing reads and writes the declarations of a set of tools, and
// derives their schemas and fingerprints.
package listing

// This file is the only place that knows the listing's layout. It is this
// project's own, and untested against the output of a real Flow.

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/flint-operator/flint-operator/internal/envelope"
)

// Listing is a set of tools and the named types that they use.
type Listing struct {
	Tools []Tool `json:"tools"`
	Types []Type `json:"types"`
}

// Declaration is what a host needs to know of a tool.
type Declaration struct {
	Identity    string `json:"identity"`
	Fingerprint string `json:"fingerprint"`
}

// Tool is an entry of describe with its typed signature.
type Tool struct {
	envelope.Tool
	Signature Signature `json:"signature"`
}

// Signature is the type of a tool.
type Signature struct {
	Generics   []string `json:"generics,omitempty"`
	Parameters []Field  `json:"parameters"`
	Result     Term     `json:"result"`
	Error      *Term    `json:"error,omitzero"`
}

// Field is a parameter, or a member of a record or variant.
type Field struct {
	Name        string `json:"name"`
	Description string `json:"description,omitzero"`
	Type        Term   `json:"type"`
}

// Kind is a built-in type, or a kind of named type.
type Kind string

// The built-in types.
const (
	Text     Kind = "Text"
	Bool     Kind = "Bool"
	Int      Kind = "Int"
	Decimal  Kind = "Decimal"
	Bytes    Kind = "Bytes"
	Instant  Kind = "Instant"
	Duration Kind = "Duration"
	Unit     Kind = "Unit"
	JSON     Kind = "json.Value"
	Option   Kind = "Option"
	List     Kind = "List"
	Set      Kind = "Set"
	Dict     Kind = "Dict"
	Tuple    Kind = "Tuple"
)

// The kinds of named type.
const (
	Record Kind = "record"
	Enum   Kind = "enum"
	Handle Kind = "handle"
)

// Type is a named type.
type Type struct {
	Identity    string    `json:"identity"`
	Description string    `json:"description,omitzero"`
	Kind        Kind      `json:"kind"`
	Generics    []string  `json:"generics,omitempty"`
	Fields      []Field   `json:"fields,omitempty"`
	Variants    []Variant `json:"variants,omitempty"`
}

// Variant is one case of an enum, with positional values, named fields or neither.
type Variant struct {
	Name        string  `json:"name"`
	Description string  `json:"description,omitzero"`
	Values      []Term  `json:"values,omitempty"`
	Fields      []Field `json:"fields,omitempty"`
}

// Term refers to a type: "Int", or with arguments {"Dict": ["Text", "Int"]}.
// The name is a built-in, a type parameter or a named type's identity.
type Term struct {
	Name string
	Of   []Term
}

// MarshalJSONTo writes the term as a string or an object of one member.
func (t Term) MarshalJSONTo(enc *jsontext.Encoder) error {
	if len(t.Of) == 0 {
		return json.MarshalEncode(enc, t.Name)
	}
	return json.MarshalEncode(enc, map[string][]Term{t.Name: t.Of})
}

// UnmarshalJSONFrom reads what MarshalJSONTo writes.
func (t *Term) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() == '"' {
		return json.UnmarshalDecode(dec, &t.Name)
	}
	var applied map[string][]Term
	if dec.PeekKind() == '{' {
		if err := json.UnmarshalDecode(dec, &applied); err != nil {
			return err
		}
	}
	if len(applied) != 1 {
		return errors.New(`a type is a name such as "Int", or an object of one member such as {"List": ["Int"]}`)
	}
	for name, of := range applied {
		t.Name, t.Of = name, of
	}
	return nil
}

// Declarations reads the identity and fingerprint of every tool outside std,
// and nothing else, so a host does not depend on how types are written.
func Declarations(data []byte) ([]Declaration, error) {
	tools, _, err := split(data)
	if err != nil {
		return nil, err
	}
	all, err := entries[Declaration]("tool", tools)
	if err != nil {
		return nil, err
	}
	var own []Declaration
	for _, d := range all {
		if d.Fingerprint == "" {
			return nil, fmt.Errorf("tool %q has no fingerprint", d.Identity)
		}
		if !IsStd(d.Identity) {
			own = append(own, d)
		}
	}
	return own, nil
}

// Parse reads a whole listing. Check says whether its types make sense.
func Parse(data []byte) (*Listing, error) {
	tools, types, err := split(data)
	if err != nil {
		return nil, err
	}
	var l Listing
	if l.Tools, err = entries[Tool]("tool", tools); err != nil {
		return nil, err
	}
	if l.Types, err = entries[Type]("type", types); err != nil {
		return nil, err
	}
	return &l, nil
}

// Format returns the listing as an indented file.
func (l *Listing) Format() ([]byte, error) {
	data, err := json.Marshal(l, jsontext.WithIndent("  "))
	return append(data, '\n'), err
}

// Split divides an identity: "./tools.echo" is "echo" in the module "./tools".
func Split(identity string) (module, name string) {
	dot := strings.LastIndexByte(identity, '.')
	return identity[:max(dot, 0)], identity[dot+1:]
}

// IsStd reports whether identity is in Flow's standard library, which the host answers itself.
func IsStd(identity string) bool {
	return strings.HasPrefix(identity, "std.") || strings.HasPrefix(identity, "std/")
}

func split(data []byte) (tools, types []jsontext.Value, err error) {
	const shape = `a listing is UTF-8 JSON of the form {"tools": [...], "types": [...]}`
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	var file struct {
		Tools []jsontext.Value `json:"tools"`
		Types []jsontext.Value `json:"types"`
	}
	if err := json.Unmarshal(data, &file); err != nil {
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			line := 1 + bytes.Count(data[:min(int(syntax.ByteOffset), len(data))], []byte("\n"))
			return nil, nil, fmt.Errorf("line %d: %w; %s", line, syntax.Err, shape)
		}
		return nil, nil, fmt.Errorf("%w; %s", err, shape)
	}
	if file.Tools == nil {
		return nil, nil, errors.New(`there is no "tools" member; ` + shape)
	}
	return file.Tools, file.Types, nil
}

// entries decodes one by one, so that an error can name its declaration.
func entries[T any](what string, raw []jsontext.Value) ([]T, error) {
	out := make([]T, len(raw))
	seen := map[string]bool{}
	for i, entry := range raw {
		var head struct {
			Identity string `json:"identity"`
		}
		if json.Unmarshal(entry, &head) != nil || head.Identity == "" {
			return nil, fmt.Errorf(`%s %d needs an "identity" such as "./tools.name"`, what, i+1)
		}
		if seen[head.Identity] {
			return nil, fmt.Errorf("%s %q is listed twice", what, head.Identity)
		}
		seen[head.Identity] = true
		if err := json.Unmarshal(entry, &out[i]); err != nil {
			return nil, fmt.Errorf("%s %q: %w", what, head.Identity, err)
		}
	}
	return out, nil
}
