package pki

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"maps"
	"sync/atomic"
	"time"
)

// Identity holds a component's current certificates and makes its TLS settings.
// It is safe for concurrent use once Load has succeeded.
type Identity struct {
	// Now is the time at which peers' certificates are judged. Nil means time.Now.
	Now func() time.Time

	loaded atomic.Pointer[material]
}

type material struct {
	files           Files
	roots           *x509.CertPool
	serving, client tls.Certificate
}

// Identity issues the role's certificates in memory.
func (a *Authority) Identity(role Role, now time.Time) (*Identity, error) {
	files, err := a.Issue(role, nil, now)
	if err != nil {
		return nil, err
	}
	id := new(Identity)
	return id, id.Load(files)
}

// Load replaces the certificates for new connections and leaves open ones alone.
// After an error the previous ones stay in use.
func (id *Identity) Load(files Files) (err error) {
	if files.Equal(id.Files()) && len(files) > 0 {
		return nil
	}
	m := &material{files: files, roots: x509.NewCertPool()}
	if !m.roots.AppendCertsFromPEM(files[BundleFile]) {
		return fmt.Errorf("%s holds no PEM certificate", BundleFile)
	}
	if m.serving, err = tls.X509KeyPair(files[CertFile], files[KeyFile]); err != nil {
		return fmt.Errorf("%s and %s: %w", CertFile, KeyFile, err)
	}
	if files[ClientCertFile] != nil {
		if m.client, err = tls.X509KeyPair(files[ClientCertFile], files[ClientKeyFile]); err != nil {
			return fmt.Errorf("%s and %s: %w", ClientCertFile, ClientKeyFile, err)
		}
	}
	id.loaded.Store(m)
	return nil
}

// Files returns what was last loaded, or nil. The caller must not change it.
func (id *Identity) Files() Files {
	if m := id.loaded.Load(); m != nil {
		return m.files
	}
	return nil
}

// Equal reports whether both hold the same bytes under the same names.
func (f Files) Equal(other Files) bool { return maps.EqualFunc(f, other, bytes.Equal) }

// Serving is a tls.Config.GetCertificate that follows renewals.
func (id *Identity) Serving(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	return &id.loaded.Load().serving, nil
}

// RelayClient returns the settings for one connection to a relay of the named
// binding. Call it for each dial, since it holds the certificates of the moment.
func (id *Identity) RelayClient(namespace, binding string) *tls.Config {
	m := id.loaded.Load()
	return &tls.Config{
		MinVersion:   tls.VersionTLS13,
		Time:         id.Now,
		ServerName:   bindingHost(namespace, binding),
		RootCAs:      m.roots,
		Certificates: []tls.Certificate{m.client},
		// Small first records suit browsers; here they only cost system calls.
		DynamicRecordSizingDisabled: true,
	}
}

// RelayServer returns the settings for one connection from the gateway or the manager.
func (id *Identity) RelayServer() *tls.Config {
	m := id.loaded.Load()
	return &tls.Config{
		MinVersion:                  tls.VersionTLS13,
		Time:                        id.Now,
		Certificates:                []tls.Certificate{m.serving},
		ClientAuth:                  tls.RequireAndVerifyClientCert,
		ClientCAs:                   m.roots,
		SessionTicketsDisabled:      true,
		DynamicRecordSizingDisabled: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if name := state.PeerCertificates[0].Subject.CommonName; name != gatewayName && name != managerName {
				return fmt.Errorf("the client %q is neither the gateway nor the manager", name)
			}
			return nil
		},
	}
}
