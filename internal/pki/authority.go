// Package pki is the operator's certificate authority: what each component's
// certificate says, when it is renewed, and the TLS settings that rest on it.
//
// It knows nothing of Kubernetes, so that the relay stays small. The subpackage
// keeper stores and publishes what is made here.
package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"time"
)

const (
	day = 24 * time.Hour
	// rootLifetime is long because callers outside the cluster copy the bundle by hand.
	rootLifetime = 3650 * day
	// A successor joins the bundle rootOverlap before a root expires, and signs
	// only after rootPropagation, by when every verifier has it.
	rootOverlap     = 730 * day
	rootPropagation = 365 * day
	// clockSkew backdates certificates for nodes whose clocks run behind.
	clockSkew = time.Hour
)

// Authority is the roots that are trusted together, oldest first. It is immutable.
type Authority struct {
	roots []root
}

type root struct {
	cert *x509.Certificate
	key  crypto.PrivateKey
	pem  KeyPair
}

// NewAuthority returns an authority with one fresh root.
func NewAuthority(now time.Time) (*Authority, error) {
	return new(Authority).Rotate(now)
}

// ParseAuthority reads what Bundle and Keys wrote.
func ParseAuthority(bundle, keys []byte) (*Authority, error) {
	var a Authority
	for {
		var cert, key *pem.Block
		if cert, bundle = pem.Decode(bundle); cert == nil {
			break
		}
		if key, keys = pem.Decode(keys); key == nil {
			return nil, fmt.Errorf("certificate %d has no private key", len(a.roots)+1)
		}
		r, err := parseRoot(KeyPair{Cert: pem.EncodeToMemory(cert), Key: pem.EncodeToMemory(key)})
		if err != nil {
			return nil, fmt.Errorf("certificate %d: %w", len(a.roots)+1, err)
		}
		a.roots = append(a.roots, r)
	}
	if len(a.roots) == 0 {
		return nil, errors.New("it holds no PEM certificate")
	}
	return &a, nil
}

func parseRoot(pair KeyPair) (root, error) {
	parsed, err := tls.X509KeyPair(pair.Cert, pair.Key)
	if err != nil {
		return root{}, err
	}
	if !parsed.Leaf.IsCA {
		return root{}, errors.New("it is not a CA certificate")
	}
	return root{cert: parsed.Leaf, key: parsed.PrivateKey, pem: pair}, nil
}

// Rotate drops expired roots and adds a successor when one is due. It returns a
// itself when there is nothing to do.
func (a *Authority) Rotate(now time.Time) (*Authority, error) {
	roots := slices.DeleteFunc(slices.Clone(a.roots), func(r root) bool { return now.After(r.cert.NotAfter) })
	if len(roots) > 0 && roots[len(roots)-1].cert.NotAfter.Sub(now) > rootOverlap {
		if len(roots) == len(a.roots) {
			return a, nil
		}
		return &Authority{roots: roots}, nil
	}
	pair, err := create(&x509.Certificate{
		Subject:               pkix.Name{CommonName: "flint-operator CA " + now.UTC().Format(time.RFC3339)},
		NotBefore:             now.Add(-clockSkew),
		NotAfter:              now.Add(rootLifetime),
		KeyUsage:              x509.KeyUsageCertSign,
		BasicConstraintsValid: true,
		IsCA:                  true,
		MaxPathLenZero:        true,
	}, nil)
	if err != nil {
		return nil, err
	}
	successor, err := parseRoot(pair)
	if err != nil {
		return nil, err
	}
	return &Authority{roots: append(roots, successor)}, nil
}

// Bundle returns the roots' certificates as PEM.
func (a *Authority) Bundle() []byte {
	var bundle []byte
	for _, r := range a.roots {
		bundle = append(bundle, r.pem.Cert...)
	}
	return bundle
}

// Keys returns the roots' private keys as PEM, in the order of Bundle.
func (a *Authority) Keys() []byte {
	var keys []byte
	for _, r := range a.roots {
		keys = append(keys, r.pem.Key...)
	}
	return keys
}

// signer is the newest root that every verifier has had time to learn, unless
// a leaf would outlive it.
func (a *Authority) signer(now time.Time) *root {
	i := len(a.roots) - 1
	for i > 0 && now.Sub(a.roots[i].cert.NotBefore) < rootPropagation && a.roots[i-1].cert.NotAfter.Sub(now) > leafLifetime {
		i--
	}
	return &a.roots[i]
}

// create signs template for a new key, by parent or else by that key.
func create(template *x509.Certificate, parent *root) (KeyPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return KeyPair{}, err
	}
	if parent == nil {
		parent = &root{cert: template, key: key}
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, parent.cert, key.Public(), parent.key)
	if err != nil {
		return KeyPair{}, fmt.Errorf("signing a certificate for %s: %w", template.Subject.CommonName, err)
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return KeyPair{}, err
	}
	return KeyPair{
		Cert: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}),
		Key:  pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}),
	}, nil
}
