package listing

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json"
)

// Complete checks the listing, and derives the schemas and fingerprints that it
// leaves out. Those that it has are kept as they are.
func (l *Listing) Complete() error {
	if err := l.Check(); err != nil {
		return err
	}
	types := l.Index()
	for i := range l.Tools {
		if err := types.complete(&l.Tools[i]); err != nil {
			return fmt.Errorf("tool %q: %w", l.Tools[i].Identity, err)
		}
	}
	return nil
}

func (types Types) complete(t *Tool) (err error) {
	if t.Fingerprint == "" {
		if t.Fingerprint, err = types.fingerprint(t.Signature); err != nil {
			return err
		}
	}
	return types.fillSchemas(t)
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
