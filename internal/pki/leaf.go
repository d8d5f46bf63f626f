package pki

import (
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"slices"
	"time"
)

const (
	leafLifetime = 90 * day
	// leafOverlap is how long the manager may be down before a certificate lapses.
	leafOverlap = 60 * day
)

// The names of a component's files, which are also the keys of its Secret.
const (
	BundleFile     = "ca.crt"
	CertFile       = "tls.crt"
	KeyFile        = "tls.key"
	ClientCertFile = "client.crt"
	ClientKeyFile  = "client.key"
)

// The common names of the two clients that a relay accepts.
const (
	gatewayName = "flint-gateway"
	managerName = "flint-manager"
)

// Files holds one component's certificates, keys and trust bundle as PEM.
type Files map[string][]byte

// KeyPair is a certificate and its private key, as PEM.
type KeyPair struct{ Cert, Key []byte }

// Role says what a component's certificates are good for.
type Role struct {
	name string
	// hosts are the names and addresses that it serves.
	hosts []string
	// client adds a second certificate, for dialling relays.
	client bool
}

// Manager serves the admission webhook of the installation in namespace.
func Manager(namespace string) Role {
	return Role{name: managerName, hosts: serviceHosts("flint-webhook", namespace), client: true}
}

// Gateway serves the gateway's Service in namespace, and further names or addresses.
func Gateway(namespace string, hosts ...string) Role {
	return Role{name: gatewayName, hosts: append(serviceHosts(gatewayName, namespace), hosts...), client: true}
}

// Binding serves one ToolBinding. Its tool can read the key, so the certificate
// names nothing else and is no client's.
func Binding(namespace, name string) Role {
	return Role{name: "flint-relay", hosts: []string{bindingHost(namespace, name)}}
}

// BindingSecretName names the Secret that holds a binding's Files.
func BindingSecretName(binding string) string { return "flint-relay-" + binding }

// bindingHost is under .invalid so that it can never be the name of a real server.
func bindingHost(namespace, name string) string {
	return name + "." + namespace + ".binding.flint-operator.invalid"
}

// serviceHosts includes loopback for port-forwards and for running outside a cluster.
func serviceHosts(service, namespace string) []string {
	name := service + "." + namespace
	return []string{name, name + ".svc", name + ".svc.cluster.local", "localhost", "127.0.0.1"}
}

// Issue returns the role's files. It keeps each certificate in old, which may be
// nil, that is sound and not yet due, so equal files mean nothing to write.
func (a *Authority) Issue(role Role, old Files, now time.Time) (Files, error) {
	files := Files{BundleFile: a.Bundle()}
	renew := func(certFile, keyFile string, template *x509.Certificate) (err error) {
		pair := KeyPair{Cert: old[certFile], Key: old[keyFile]}
		if !a.current(pair, template, now) {
			pair, err = create(template, a.signer(now))
		}
		files[certFile], files[keyFile] = pair.Cert, pair.Key
		return err
	}
	if err := renew(CertFile, KeyFile, leaf(role.name, x509.ExtKeyUsageServerAuth, role.hosts, now)); err != nil {
		return nil, err
	}
	if role.client {
		if err := renew(ClientCertFile, ClientKeyFile, leaf(role.name, x509.ExtKeyUsageClientAuth, nil, now)); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func leaf(name string, usage x509.ExtKeyUsage, hosts []string, now time.Time) *x509.Certificate {
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: name},
		NotBefore:             now.Add(-clockSkew),
		NotAfter:              now.Add(leafLifetime),
		KeyUsage:              x509.KeyUsageDigitalSignature,
		ExtKeyUsage:           []x509.ExtKeyUsage{usage},
		BasicConstraintsValid: true,
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return template
}

// current reports whether pair says what template does, under a trusted root, with time to spare.
func (a *Authority) current(pair KeyPair, template *x509.Certificate, now time.Time) bool {
	parsed, err := tls.X509KeyPair(pair.Cert, pair.Key)
	if err != nil {
		return false
	}
	cert := parsed.Leaf
	return cert.NotAfter.Sub(now) > leafOverlap && !now.Before(cert.NotBefore) &&
		cert.Subject.CommonName == template.Subject.CommonName &&
		slices.Equal(cert.ExtKeyUsage, template.ExtKeyUsage) &&
		slices.Equal(cert.DNSNames, template.DNSNames) &&
		slices.EqualFunc(cert.IPAddresses, template.IPAddresses, net.IP.Equal) &&
		slices.ContainsFunc(a.roots, func(r root) bool { return cert.CheckSignatureFrom(r.cert) == nil })
}
