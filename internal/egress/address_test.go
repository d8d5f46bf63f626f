package egress

import (
	"context"
	"net"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/net/dns/dnsmessage"
	"pgregory.net/rapid"
)

func TestPermits(t *testing.T) {
	t.Parallel()
	listed := AddressRules{Allow: prefixes("10.20.0.0/16", "fd00::/8"), Deny: prefixes("10.20.30.0/24", "2600:1f00::/24")}
	for _, tc := range []struct {
		rules     AddressRules
		want      bool
		addresses string
	}{
		{AddressRules{}, true, "1.1.1.1 172.32.0.1 100.128.0.1 223.255.255.255 2606:4700::1111 ::ffff:1.1.1.1 64:ff9b::1.1.1.1"},
		{AddressRules{}, false, "0.0.0.0 127.0.0.1 127.255.0.1 10.0.0.1 172.16.0.1 172.31.255.255 192.168.1.1 169.254.169.254 100.100.100.200 " +
			"168.63.129.16 192.0.0.192 198.51.100.1 224.0.0.1 255.255.255.255 :: ::1 ::127.0.0.1 ::ffff:127.0.0.1 fe80::1 fe80::1%eth0 fec0::1 " +
			"fd00:ec2::254 ff02::1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:a00:1:: 2001::1 2001:db8::1"},
		{listed, true, "1.1.1.1 10.20.0.1 ::ffff:10.20.0.1 64:ff9b::10.20.0.1 fd00::1"},
		{listed, false, "10.21.0.1 127.0.0.1 10.20.30.1 64:ff9b::10.20.30.1 2600:1f00::1"},
	} {
		for text := range strings.FieldsSeq(tc.addresses) {
			if got := tc.rules.Permits(netip.MustParseAddr(text)); got != tc.want {
				t.Errorf("%+v permits %s = %t", tc.rules, text, got)
			}
		}
	}
	if (AddressRules{}).Permits(netip.Addr{}) {
		t.Error("the zero address is permitted")
	}
}

func TestPermitsEverySpellingAlike(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		first := rapid.OneOf(rapid.Byte(), rapid.SampledFrom([]byte{10, 127, 169, 172, 192})).Draw(t, "first")
		address := netip.AddrFrom4([4]byte(append([]byte{first}, rapid.SliceOfN(rapid.Byte(), 3, 3).Draw(t, "rest")...)))
		want := AddressRules{}.Permits(address)
		if want && (address.IsPrivate() || !address.IsGlobalUnicast()) {
			t.Fatalf("%s is permitted", address)
		}
		for _, prefix := range []string{"::ffff:", "64:ff9b::"} {
			if got := (AddressRules{}).Permits(netip.MustParseAddr(prefix + address.String())); got != want {
				t.Fatalf("%s%s: %t, but %t without the prefix", prefix, address, got, want)
			}
		}
	})
}

// resolving answers name with 127.0.0.1, and counts how often.
func resolving(t *testing.T, name string, asked *atomic.Int32) *net.Resolver {
	server := must(net.ListenPacket("udp", "127.0.0.1:0"))
	t.Cleanup(func() { server.Close() })
	go func() {
		for packet := make([]byte, 1500); ; {
			n, from, err := server.ReadFrom(packet)
			var m dnsmessage.Message
			if err != nil || m.Unpack(packet[:n]) != nil {
				return
			}
			m.Response, m.RecursionAvailable = true, true
			if q := m.Questions[0]; q.Type == dnsmessage.TypeA && q.Name.String() == name {
				asked.Add(1)
				m.Answers = []dnsmessage.Resource{{
					Header: dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class}, Body: &dnsmessage.AResource{A: [4]byte{127, 0, 0, 1}}}}
			}
			_, _ = server.WriteTo(must(m.Pack()), from)
		}
	}()
	return &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("udp", server.LocalAddr().String())
	}}
}

func TestDialerConnectsOnlyToWhatItChecked(t *testing.T) {
	t.Parallel()
	server := must(net.Listen("tcp", "127.0.0.1:0"))
	defer server.Close()
	port := server.Addr().(*net.TCPAddr).AddrPort().Port()
	var asked atomic.Int32
	resolver := resolving(t, "api.example.test.", &asked)

	_, err := AddressRules{}.Dialer(resolver)(t.Context(), "api.example.test", port)
	if err == nil || asRefusal(err, unreachable).reason != addressNotAllowed {
		t.Fatalf("a name that leads to loopback got %v", err)
	}
	conn := must(AddressRules{Allow: prefixes("127.0.0.1/32")}.Dialer(resolver)(t.Context(), "api.example.test", port))
	defer conn.Close()
	first := must(server.Accept())
	defer first.Close()
	if first.RemoteAddr().String() != conn.LocalAddr().String() {
		t.Error("the refused dial reached the server")
	}
	if asked.Load() != 2 {
		t.Errorf("two dials made %d look-ups", asked.Load())
	}
}
