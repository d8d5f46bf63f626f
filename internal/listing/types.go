package listing

import (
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
		terms = append(append(terms, v.Values...), termsOf(v.Fields)...)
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
