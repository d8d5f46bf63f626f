package listing

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
)

// arities gives the number of type arguments of each built-in; a Tuple takes any.
var arities = map[Kind]int{
	Text: 0, Bool: 0, Int: 0, Decimal: 0, Bytes: 0, Instant: 0, Duration: 0, Unit: 0, JSON: 0,
	Option: 1, List: 1, Set: 1, Dict: 2, Tuple: -1,
}

// Complete checks every declaration, and derives the schemas and fingerprints
// that the listing leaves out. Those that it has are kept as they are.
func (l *Listing) Complete() error {
	types := l.Index()
	for _, check := range []func(*Type) error{types.checkType, types.checkFinite} {
		for i := range l.Types {
			if err := check(&l.Types[i]); err != nil {
				return fmt.Errorf("type %q: %w", l.Types[i].Identity, err)
			}
		}
	}
	for i := range l.Tools {
		if err := types.complete(&l.Tools[i]); err != nil {
			return fmt.Errorf("tool %q: %w", l.Tools[i].Identity, err)
		}
	}
	return nil
}

func (types Types) complete(t *Tool) (err error) {
	s := t.Signature
	if s.Result.Name == "" {
		return errors.New(`it needs a "signature" with "parameters" and a "result"; use "Unit" for no result`)
	}
	if err := errors.Join(checkIdentity(t.Identity), types.checkGenerics(s.Generics),
		checkFields(s.Parameters), types.checkTerms(s.Terms(), s.Generics)); err != nil {
		return err
	}
	if t.Fingerprint == "" {
		if t.Fingerprint, err = types.fingerprint(s); err != nil {
			return err
		}
	}
	return types.fillSchemas(t)
}

func checkIdentity(identity string) error {
	if module, name := Split(identity); module == "" || name == "" || identity == string(JSON) {
		return errors.New(`an identity is a module and a name, such as "./tools.name"`)
	}
	return nil
}

func (types Types) checkType(t *Type) error {
	switch {
	case t.Kind != Record && t.Kind != Enum && t.Kind != Handle:
		return fmt.Errorf("its kind is %q; it must be %q, %q or %q", t.Kind, Record, Enum, Handle)
	case t.Kind != Record && len(t.Fields) > 0:
		return errors.New("only a record has fields")
	case t.Kind != Enum && len(t.Variants) > 0:
		return errors.New("only an enum has variants")
	}
	errs := []error{checkIdentity(t.Identity), types.checkGenerics(t.Generics), checkFields(t.Fields)}
	var names []string
	for _, v := range t.Variants {
		if len(v.Values) > 0 && len(v.Fields) > 0 {
			return fmt.Errorf("the variant %q has both values and fields; give it one or the other", v.Name)
		}
		names, errs = append(names, v.Name), append(errs, checkFields(v.Fields))
	}
	return errors.Join(append(errs, checkNames("variant", names), types.checkTerms(t.Terms(), t.Generics))...)
}

func (types Types) checkGenerics(generics []string) error {
	for _, name := range generics {
		if _, builtin := arities[Kind(name)]; builtin || types[name] != nil {
			return fmt.Errorf("the type parameter %q has the name of a type", name)
		}
	}
	return checkNames("type parameter", generics)
}

func checkFields(fields []Field) error {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.Name
	}
	return checkNames("field or parameter", names)
}

func checkNames(what string, names []string) error {
	seen := map[string]bool{}
	for _, name := range names {
		if name == "" {
			return fmt.Errorf("a %s has no name", what)
		}
		if seen[name] {
			return fmt.Errorf("the %s %q appears twice", what, name)
		}
		seen[name] = true
	}
	return nil
}

func (types Types) checkTerms(terms []Term, generics []string) error {
	for _, t := range terms {
		want, builtin := arities[Kind(t.Name)]
		switch named := types[t.Name]; {
		case t.Name == "":
			return errors.New(`a field or parameter has no "type"`)
		case named != nil:
			want = len(named.Generics)
		case !builtin && !slices.Contains(generics, t.Name):
			return fmt.Errorf(`the type %q is not a built-in, a type parameter or an entry of "types"`, t.Name)
		}
		if want >= 0 && len(t.Of) != want {
			return fmt.Errorf("%q takes %d type arguments, and has %d", t.Name, want, len(t.Of))
		}
		if err := types.checkTerms(t.Of, generics); err != nil {
			return err
		}
	}
	return nil
}

// checkFinite refuses a type that expands for ever, or that every value of which
// would have to contain another.
func (types Types) checkFinite(t *Type) error {
	self := Term{Name: t.Identity}
	for _, name := range t.Generics {
		self.Of = append(self.Of, Term{Name: name})
	}
	in, err := types.instantiate([]Term{self})
	if err != nil {
		return err
	}
	seen := map[string]bool{}
	var holdsSelf func(Term) bool
	holdsSelf = func(term Term) bool {
		if term.Is(Tuple) {
			return slices.ContainsFunc(term.Of, holdsSelf)
		}
		key := term.String()
		if seen[key] || in.byKey[key] == nil {
			return key == self.String()
		}
		seen[key] = true
		return slices.ContainsFunc(termsOf(in.byKey[key].Fields), holdsSelf)
	}
	if holdsSelf(self) {
		return errors.New("it always contains itself, so it has no values; put the inner one in an Option or a List")
	}
	return nil
}

// fingerprint hashes a signature and the types that it reaches. Descriptions
// and the names of records and enums are left out: they do not change a call.
func (types Types) fingerprint(s Signature) (string, error) {
	reached := types.Reach(s.Terms())
	aliases := map[string]string{}
	for i, t := range reached {
		if t.Kind != Handle {
			aliases[t.Identity] = "#" + strconv.Itoa(i)
		}
	}
	var alias func(Term) Term
	alias = func(t Term) Term {
		if name, ok := aliases[t.Name]; ok {
			t.Name = name
		}
		return Term{Name: t.Name, Of: rewriteTerms(t.Of, alias)}
	}
	bare := struct {
		Signature Signature `json:"signature"`
		Types     []*Type   `json:"types"`
	}{Signature: Signature{Generics: s.Generics, Parameters: rewriteFields(s.Parameters, alias, false), Result: alias(s.Result)}}
	if s.Error != nil {
		bare.Signature.Error = new(alias(*s.Error))
	}
	for _, t := range reached {
		t = t.rewrite(alias, false)
		t.Identity = alias(Term{Name: t.Identity}).Name
		bare.Types = append(bare.Types, t)
	}
	data, err := json.Marshal(bare)
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:]), err
}
