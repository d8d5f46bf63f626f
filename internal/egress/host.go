package egress

import (
	"net"
	"net/netip"
	"strconv"
	"strings"
)

const maxHost = 253

// canonicalHost returns a name as a granted manifest spells it: in lower case, with no final dot.
func canonicalHost(name string) (string, error) {
	host := strings.TrimSuffix(name, ".")
	if host == "" {
		return "", refuse(noHostName, "the request names no host; connect by name, so that it is sent as the TLS server name or the Host header")
	}
	if _, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		return "", refuse(noHostName, "%q is an IP address; connect by a name in manifest.hosts", host)
	}
	// This comes before lowering, which turns some other letters into ASCII ones.
	if len(host) > maxHost || strings.ContainsFunc(host, notInHost) || strings.Contains("."+host+".", "..") {
		return "", refuse(malformed, "%.80q is not a host name", name)
	}
	return strings.ToLower(host), nil
}

func notInHost(r rune) bool {
	return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._", r)
}

// target is where a tool wants to go.
type target struct {
	host string
	port uint16
}

func (t target) String() string { return net.JoinHostPort(t.host, strconv.Itoa(int(t.port))) }

// parseTarget reads HOST or HOST:PORT.
func parseTarget(authority string, defaultPort uint16) (t target, err error) {
	t.port = defaultPort
	if name, port, err := net.SplitHostPort(authority); err == nil {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 {
			return target{}, refuse(malformed, "%.80q has no port between 1 and 65535", authority)
		}
		authority, t.port = name, uint16(number)
	}
	t.host, err = canonicalHost(authority)
	return t, err
}
