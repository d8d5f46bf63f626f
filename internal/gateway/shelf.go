package gateway

import (
	"errors"
	"maps"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/flint-operator/flint-operator/client"
	"github.com/flint-operator/flint-operator/internal/gateway/fleet"
	"github.com/flint-operator/flint-operator/internal/gateway/upstream"
)

// shelf is what the bindings hold for one caller.
type shelf struct {
	views []*fleet.View
	tools []*fleet.Tool
	// clashes says, by name, why a tool is not among tools.
	clashes map[string]*client.Error
	// library is the daemon's, if there is one.
	library upstream.Library
}

func (q *request) shelf() (shelf, *client.Error) {
	catalog := q.fleet.Settled(q.r.Context(), q.route.namespace)
	views, refusal := q.visible(catalog)
	if refusal != nil {
		return shelf{}, refusal
	}
	s := shelf{views: views, clashes: map[string]*client.Error{}}
	if q.daemon != nil {
		s.library = q.daemon.Library(q.r.Context())
	}
	for _, view := range views {
		for _, tool := range view.Offer.Tools() {
			_, inDaemon := s.library.Manifests[tool.Name]
			if clash := q.clash(catalog, tool, inDaemon); clash != nil {
				s.clashes[tool.Name] = clash
			} else {
				s.tools = append(s.tools, tool)
			}
		}
	}
	return s, nil
}

// notices stand in a list of tools for each name that clashes, since a list is
// all that a model sees.
func (s shelf) notices() []client.Tool {
	var notices []client.Tool
	for _, name := range slices.Sorted(maps.Keys(s.clashes)) {
		notices = append(notices, client.Tool{Name: name, Description: s.clashes[name].Message, Parameters: []byte(`{"type":"object"}`)})
	}
	return notices
}

// withoutClashes drops a daemon's tools for which there are notices.
func (s shelf) withoutClashes(theirs []jsontext.Value) []jsontext.Value {
	return slices.DeleteFunc(theirs, func(entry jsontext.Value) bool {
		var tool struct {
			Name string `json:"name"`
		}
		return json.Unmarshal(entry, &tool, upstream.Lenient) == nil && s.clashes[tool.Name] != nil
	})
}

func wireTool(tool *fleet.Tool) client.Tool {
	wire := client.Tool{Name: tool.Name, Description: tool.Description, Parameters: []byte(tool.Parameters)}
	// Over REST an MCP tool answers its whole CallToolResult, which Result does not describe.
	if !tool.MCP {
		wire.Result = []byte(tool.Result)
	}
	return wire
}

func marshalEach[T any](entries []T) []jsontext.Value {
	texts := make([]jsontext.Value, len(entries))
	for i := range entries {
		texts[i] = marshal(&entries[i])
	}
	return texts
}

// splice edits the list at path in a daemon's answer, and keeps all else as it is.
func splice(answer upstream.Answer, edit func([]jsontext.Value) []jsontext.Value, path ...string) (upstream.Answer, *client.Error) {
	if answer.Status != http.StatusOK {
		return answer, nil
	}
	var err error
	if answer.Body, err = spliceAt(answer.Body, edit, path); err != nil {
		return answer, client.Errorf(client.CodeInternalError, "the daemon's answer has no list %q; check the daemon's version", path[len(path)-1])
	}
	return answer, nil
}

func spliceAt(text jsontext.Value, edit func([]jsontext.Value) []jsontext.Value, path []string) (_ jsontext.Value, err error) {
	if len(path) == 0 {
		var list []jsontext.Value
		if json.Unmarshal(text, &list, upstream.Lenient) != nil || list == nil {
			return nil, errors.New("not a list")
		}
		return marshal(edit(list)), nil
	}
	members := map[string]jsontext.Value{}
	if json.Unmarshal(text, &members, upstream.Lenient) != nil || members == nil {
		return nil, errors.New("not an object")
	}
	if members[path[0]], err = spliceAt(members[path[0]], edit, path[1:]); err != nil {
		return nil, err
	}
	return marshal(members), nil
}
