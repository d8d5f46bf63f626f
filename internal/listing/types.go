package listing

import (
	"fmt"
	"slices"
	"strings"
)

// Types finds named types by identity.
type Types map[string]*Type

// Index returns the listing's named types.
func (l *Listing) Index() Types {
	types := make(Types, len(l.Types))
	for i := range l.Types {
		types[l.Types[i].Identity] = &l.Types[i]
	}
	return types
}

// Is reports whether the term is that built-in type.
func (t Term) Is(k Kind) bool { return t.Name == string(k) }

// String writes the term as Dict<Text, Int>.
func (t Term) String() string {
	if len(t.Of) == 0 {
		return t.Name
	}
	parts := make([]string, len(t.Of))
	for i, of := range t.Of {
		parts[i] = of.String()
	}
	return t.Name + "<" + strings.Join(parts, ", ") + ">"
}

// Terms returns the types that the signature mentions directly.
func (s Signature) Terms() []Term {
	terms := append(termsOf(s.Parameters), s.Result)
	if s.Error != nil {
		terms = append(terms, *s.Error)
	}
	return terms
}

// Terms returns the types that the declaration mentions directly.
func (t *Type) Terms() []Term {
	terms := termsOf(t.Fields)
	for _, v := range t.Variants {
		terms = slices.Concat(terms, v.Values, termsOf(v.Fields))
	}
	return terms
}

func termsOf(fields []Field) []Term {
	terms := make([]Term, len(fields))
	for i, f := range fields {
		terms[i] = f.Type
	}
	return terms
}

// Reach returns the named types that terms lead to, in the order first met.
func (types Types) Reach(terms []Term) []*Type {
	var found []*Type
	seen := map[*Type]bool{}
	var visit func([]Term)
	visit = func(terms []Term) {
		for _, term := range terms {
			if t := types[term.Name]; t != nil && !seen[t] {
				seen[t] = true
				found = append(found, t)
				visit(t.Terms())
			}
			visit(term.Of)
		}
	}
	visit(terms)
	return found
}

// rewrite returns a copy of t with each term replaced by fn, and no descriptions
// unless keepDocs.
func (t *Type) rewrite(fn func(Term) Term, keepDocs bool) *Type {
	out := &Type{Identity: t.Identity, Kind: t.Kind, Generics: t.Generics, Fields: rewriteFields(t.Fields, fn, keepDocs)}
	for _, v := range t.Variants {
		next := Variant{Name: v.Name, Values: rewriteTerms(v.Values, fn), Fields: rewriteFields(v.Fields, fn, keepDocs)}
		if keepDocs {
			next.Description = v.Description
		}
		out.Variants = append(out.Variants, next)
	}
	if keepDocs {
		out.Description = t.Description
	}
	return out
}

func rewriteFields(fields []Field, fn func(Term) Term, keepDocs bool) []Field {
	out := slices.Clone(fields)
	for i := range out {
		if out[i].Type = fn(out[i].Type); !keepDocs {
			out[i].Description = ""
		}
	}
	return out
}

func rewriteTerms(terms []Term, fn func(Term) Term) []Term {
	out := slices.Clone(terms)
	for i := range out {
		out[i] = fn(out[i])
	}
	return out
}

// Generic types that refer to each other can multiply without end.
const (
	maxInstanceName = 2000
	maxInstances    = 10_000
)

// instances holds named types with their type arguments filled in, by Term.String.
type instances struct {
	types Types
	byKey map[string]*Type
	uses  map[string]int
}

func (types Types) instantiate(terms []Term) (*instances, error) {
	in := &instances{types: types, byKey: map[string]*Type{}, uses: map[string]int{}}
	return in, in.add(terms)
}

func (in *instances) add(terms []Term) error {
	for _, term := range terms {
		next := term.Of
		if generic := in.types[term.Name]; generic != nil {
			key := term.String()
			if in.uses[key]++; in.uses[key] > 1 {
				continue
			}
			if len(key) > maxInstanceName || len(in.byKey) >= maxInstances {
				return fmt.Errorf("%q expands without end, or to more than %d types; a recursive type must pass its type parameters on unchanged",
					term.Name, maxInstances)
			}
			in.byKey[key] = generic.rewrite(substitute(generic.Generics, term.Of), true)
			next = in.byKey[key].Terms()
		}
		if err := in.add(next); err != nil {
			return err
		}
	}
	return nil
}

func substitute(names []string, args []Term) func(Term) Term {
	return func(t Term) Term {
		if i := slices.Index(names, t.Name); i >= 0 {
			return args[i]
		}
		return Term{Name: t.Name, Of: rewriteTerms(t.Of, substitute(names, args))}
	}
}
