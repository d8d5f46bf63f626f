package client

import (
	"crypto/sha256"
	"encoding/hex"
	"path"
	"slices"
	"strings"
)

// Manifest says what a Tool wants to reach. One that is not empty needs an [Approval].
type Manifest struct {
	// FS is one relative directory.
	FS string `json:"fs,omitempty"`
	// Hosts are exact names, each with all its ports.
	Hosts []string `json:"hosts,omitempty"`
	// Connections name the stored credentials that the Tool may use.
	Connections []string `json:"connections,omitempty"`
	// Exec asks to run programs.
	Exec bool `json:"exec,omitempty"`
}

// IsEmpty reports whether m asks for nothing.
func (m Manifest) IsEmpty() bool {
	return m.FS == "" && len(m.Hosts) == 0 && len(m.Connections) == 0 && !m.Exec
}

// Canonical returns m as flintd stores it: the path cleaned, hosts in lower case,
// and both lists sorted without repeats. It shares no memory with m.
func (m Manifest) Canonical() Manifest {
	if m.FS != "" {
		m.FS = path.Clean(m.FS)
	}
	var hosts []string
	for _, host := range m.Hosts {
		hosts = append(hosts, strings.ToLower(host))
	}
	m.Hosts, m.Connections = sortedSet(hosts), sortedSet(m.Connections)
	return m
}

func sortedSet(names []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// CanonicalJSON returns the text that [Manifest.Hash] hashes: the canonical form
// with sorted keys and no spaces, escaped as JavaScript's JSON.stringify does.
func (m Manifest) CanonicalJSON() []byte {
	m = m.Canonical()
	var fs []byte
	if m.FS != "" {
		fs = quote(m.FS)
	}
	return object{
		{"connections", quoteAll(m.Connections)}, {"exec", trueOrAbsent(m.Exec)}, {"fs", fs}, {"hosts", quoteAll(m.Hosts)},
	}.encode()
}

// quoteAll returns nil for an empty list, which leaves it out.
func quoteAll(names []string) []byte {
	if len(names) == 0 {
		return nil
	}
	quoted := make([][]byte, len(names))
	for i, name := range names {
		quoted[i] = quote(name)
	}
	return encodeArray(quoted)
}

// Hash returns flintd's manifestHash of m.
func (m Manifest) Hash() string { return hexSHA256(m.CanonicalJSON()) }

// BodyDigest returns flintd's bodyDigest of a Body as it is stored, which is
// [ToolDetail.Source]: the author's text with one newline at each end.
func BodyDigest(source string) string { return hexSHA256([]byte(source)) }

func hexSHA256(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
