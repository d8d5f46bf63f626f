package pki

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"strings"
	"testing"
	"time"
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func identityAt(a *Authority, role Role, now time.Time) *Identity {
	id := must(a.Identity(role, now))
	id.Now = func() time.Time { return now }
	return id
}

// handshake returns what either side held against the other.
func handshake(client, server *tls.Config) error {
	listener := must(tls.Listen("tcp", "127.0.0.1:0", server))
	defer listener.Close()
	served := make(chan error)
	go func() {
		conn := must(listener.Accept()).(*tls.Conn)
		defer conn.Close()
		served <- conn.Handshake()
	}()
	conn, err := tls.Dial("tcp", listener.Addr().String(), client)
	if err == nil {
		defer conn.Close()
	}
	return errors.Join(err, <-served)
}

func TestWhoMayTalkToARelay(t *testing.T) {
	t.Parallel()
	a, foreign := must(NewAuthority(epoch)), must(NewAuthority(epoch))
	relay := identityAt(a, Binding("team", "search"), epoch)
	gateway := identityAt(a, Gateway("flint-system"), epoch)
	presenting := func(cert tls.Certificate) *tls.Config {
		config := gateway.RelayClient("team", "search")
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &cert, nil }
		return config
	}
	for name, tc := range map[string]struct {
		client *tls.Config
		want   string
	}{
		"the gateway":                 {gateway.RelayClient("team", "search"), ""},
		"the manager":                 {identityAt(a, Manager("flint-system"), epoch).RelayClient("team", "search"), ""},
		"a client of another binding": {gateway.RelayClient("team", "other"), "not other.team"},
		"a client of another team":    {gateway.RelayClient("other", "search"), "not search.other"},
		"no certificate":              {presenting(tls.Certificate{}), "didn't provide a certificate"},
		"a binding's certificate":     {presenting(relay.loaded.Load().serving), "incompatible key usage"},
		"the gateway's serving one":   {presenting(gateway.loaded.Load().serving), "incompatible key usage"},
		"another installation's":      {presenting(identityAt(foreign, Gateway("flint-system"), epoch).loaded.Load().client), "unknown authority"},
		"a client of some other name": {presenting(identityAt(a, Role{name: "x", client: true}, epoch).loaded.Load().client), "neither the gateway"},
	} {
		err := handshake(tc.client, relay.RelayServer())
		if tc.want == "" && err != nil || tc.want != "" && (err == nil || !strings.Contains(err.Error(), tc.want)) {
			t.Errorf("%s: got %v, want %q", name, err, tc.want)
		}
	}
}

func TestABindingServesNothingElse(t *testing.T) {
	t.Parallel()
	a := must(NewAuthority(epoch))
	for _, name := range []string{"flint-webhook", "flint-gateway", "localhost"} {
		m := identityAt(a, Binding("flint-system", name), epoch).loaded.Load()
		if m.serving.Leaf.IsCA || len(m.files) != 3 {
			t.Errorf("the binding %s got a CA, or more than its three files", name)
		}
		for _, host := range append(Manager("flint-system").hosts, Gateway("flint-system").hosts...) {
			if _, err := m.serving.Leaf.Verify(x509.VerifyOptions{DNSName: host, Roots: m.roots, CurrentTime: epoch}); !errors.As(err, new(x509.HostnameError)) {
				t.Errorf("the binding %s serving %s: got %v, want a wrong name", name, host, err)
			}
		}
	}
}

// Each side also talks to the other's files of 20 days ago, as a slow volume would have it.
func TestRotationNeverRefusesAHandshake(t *testing.T) {
	t.Parallel()
	a := must(NewAuthority(epoch))
	first := a.Bundle()
	var gateway, relay Files
	for now := epoch; now.Before(epoch.Add(rootLifetime + 100*day)); now = now.Add(20 * day) {
		a = must(must(ParseAuthority(a.Bundle(), a.Keys())).Rotate(now))
		oldGateway, oldRelay := gateway, relay
		gateway = must(a.Issue(Gateway("flint-system"), gateway, now))
		relay = must(a.Issue(Binding("team", "search"), relay, now))
		if now.Equal(epoch) {
			continue
		}
		for _, pair := range [][2]Files{{gateway, oldRelay}, {oldGateway, relay}} {
			clock := func() time.Time { return now }
			client, server := &Identity{Now: clock}, &Identity{Now: clock}
			if err := errors.Join(client.Load(pair[0]), server.Load(pair[1])); err != nil {
				t.Fatal(err)
			}
			if err := handshake(client.RelayClient("team", "search"), server.RelayServer()); err != nil {
				t.Fatalf("on %s: %v", now.Format(time.DateOnly), err)
			}
		}
	}
	if len(a.roots) != 1 || bytes.Contains(a.Bundle(), first) {
		t.Errorf("the bundle has %d roots, want only the successor", len(a.roots))
	}
}

func TestRotationAfterALongOutage(t *testing.T) {
	t.Parallel()
	for _, outage := range []time.Duration{rootLifetime - day, rootLifetime + day} {
		now := epoch.Add(outage)
		a := must(must(NewAuthority(epoch)).Rotate(now))
		client, server := identityAt(a, Manager("flint-system"), now), identityAt(a, Binding("team", "search"), now)
		client.Now = func() time.Time { return now.Add(leafLifetime - day) }
		server.Now = client.Now
		if err := handshake(client.RelayClient("team", "search"), server.RelayServer()); err != nil {
			t.Errorf("after %s: %v", outage, err)
		}
	}
}

func TestIssueKeepsWhatIsCurrent(t *testing.T) {
	t.Parallel()
	a := must(NewAuthority(epoch))
	role := Gateway("flint-system", "tools.example.com", "192.0.2.1")
	old := must(a.Issue(role, nil, epoch))
	for name, tc := range map[string]struct {
		files Files
		same  bool
	}{
		"a day later": {must(a.Issue(role, old, epoch.Add(day))), true},
		"when due":    {must(a.Issue(role, old, epoch.Add(leafLifetime-leafOverlap))), false},
		"fewer names": {must(a.Issue(Gateway("flint-system"), old, epoch)), false},
		"a new CA":    {must(must(NewAuthority(epoch)).Issue(role, old, epoch)), false},
		"a wrong key": {must(a.Issue(role, Files{CertFile: old[CertFile], KeyFile: old[ClientKeyFile]}, epoch)), false},
	} {
		if same := bytes.Equal(tc.files[CertFile], old[CertFile]); same != tc.same {
			t.Errorf("%s: kept = %t, want %t", name, same, tc.same)
		}
	}
}

func TestBadFilesAreRefused(t *testing.T) {
	t.Parallel()
	a := must(NewAuthority(epoch))
	id := identityAt(a, Binding("team", "search"), epoch)
	good := id.Files()
	if err := id.Load(Files{BundleFile: a.Bundle(), CertFile: good[CertFile], KeyFile: a.Keys()}); err == nil || !id.Files().Equal(good) {
		t.Errorf("Load of a mismatched key = %v, want an error and the old files kept", err)
	}
	for want, pair := range map[string]KeyPair{
		"no PEM certificate": {},
		"no private key":     {Cert: a.Bundle()},
		"does not match":     {Cert: a.Bundle(), Key: good[KeyFile]},
		"not a CA":           {Cert: good[CertFile], Key: good[KeyFile]},
	} {
		if _, err := ParseAuthority(pair.Cert, pair.Key); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("ParseAuthority = %v, want %q", err, want)
		}
	}
}
