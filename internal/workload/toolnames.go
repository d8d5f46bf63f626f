package workload

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	"github.com/flint-operator/flint-operator/client"
	"github.com/flint-operator/flint-operator/internal/listing"
)

// Offers reports whether a binding's patterns let the tool with this identity
// through. A pattern is an identity, or a prefix and a final *. None means all.
func Offers(patterns []string, identity string) bool {
	return len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern string) bool {
		prefix, open := strings.CutSuffix(pattern, "*")
		return identity == pattern || open && strings.HasPrefix(identity, prefix)
	})
}

// ToolName is the name that callers know a binding's tool by: BINDING_TOOL,
// fitted to flintd's rule for names. Two tools can end up with one name.
func ToolName(binding string, protocol v1alpha1.Protocol, identity string) string {
	tool := identity
	if protocol != v1alpha1.ProtocolMCP {
		_, tool = listing.Split(identity)
	}
	name := snakeCase(binding + "_" + tool)
	if short := name[:min(len(name), client.MaxNameLength)]; !client.ValidName(short) || client.IsMetaTool(name) {
		name = "x_" + name
	}
	if len(name) <= client.MaxNameLength {
		return name
	}
	// Long names often differ only at the end, which is the part that is cut.
	sum := sha256.Sum256([]byte(binding + "/" + identity))
	suffix := "_" + hex.EncodeToString(sum[:4])
	return name[:client.MaxNameLength-len(suffix)] + suffix
}

func snakeCase(text string) string {
	name := make([]byte, 0, len(text)+4)
	afterLower := false
	for _, r := range text {
		lower := 'a' <= r && r <= 'z' || '0' <= r && r <= '9'
		switch {
		case lower:
			name = append(name, byte(r))
		case 'A' <= r && r <= 'Z':
			if afterLower {
				name = append(name, '_')
			}
			name = append(name, byte(r-'A'+'a'))
		default:
			name = append(name, '_')
		}
		afterLower = lower
	}
	return string(name)
}

// OfferedTools names the tools that program offers out of those that its process
// has, in order of name.
func OfferedTools(binding string, program *v1alpha1.Program, identities []string) []v1alpha1.OfferedTool {
	var tools []v1alpha1.OfferedTool
	for _, identity := range identities {
		if Offers(program.Tools, identity) {
			tools = append(tools, v1alpha1.OfferedTool{Identity: identity, Name: ToolName(binding, program.Protocol, identity)})
		}
	}
	slices.SortStableFunc(tools, func(a, b v1alpha1.OfferedTool) int { return strings.Compare(a.Name, b.Name) })
	return tools
}
