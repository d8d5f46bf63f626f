package gateway

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/flint-operator/flint-operator/client"
)

// endpoint is the path of a route after its namespace and daemon. * is any one segment.
type endpoint string

const (
	statusEndpoint      endpoint = "/api/v1/status"
	toolsEndpoint       endpoint = "/api/v1/tools"
	libraryEndpoint     endpoint = "/api/v1/library"
	findEndpoint        endpoint = "/api/v1/find"
	callEndpoint        endpoint = "/api/v1/call"
	reportEndpoint      endpoint = "/api/v1/calls/*/report"
	approvalsEndpoint   endpoint = "/api/v1/approvals"
	connectionsEndpoint endpoint = "/api/v1/connections"
	readEndpoint        endpoint = "/api/v1/tools/*"
	historyEndpoint     endpoint = "/api/v1/tools/*/history"
	restoreEndpoint     endpoint = "/api/v1/tools/*/restore"
	retireEndpoint      endpoint = "/api/v1/tools/*/retire"
	mcpEndpoint         endpoint = "/mcp"
	stdioEndpoint       endpoint = "/bindings/*/stdio"
)

// methods is the allow-list. Of flintd's routes it leaves out those that decide
// approvals, write Connections, or have the daemon read its host's transcripts.
var methods = map[endpoint]string{
	statusEndpoint:      http.MethodGet,
	toolsEndpoint:       http.MethodGet,
	libraryEndpoint:     http.MethodGet,
	findEndpoint:        http.MethodGet,
	callEndpoint:        http.MethodPost,
	reportEndpoint:      http.MethodPost,
	approvalsEndpoint:   http.MethodGet,
	connectionsEndpoint: http.MethodGet,
	readEndpoint:        http.MethodGet,
	historyEndpoint:     http.MethodGet,
	restoreEndpoint:     http.MethodPost,
	retireEndpoint:      http.MethodPost,
	stdioEndpoint:       http.MethodGet,
	mcpEndpoint:         "",
}

const maxSegment = 128

// route is a request's path, taken apart. Every name in it is a plain word.
type route struct {
	namespace, daemon string
	endpoint          endpoint
	// subject is the segment in the place of the endpoint's *.
	subject string
}

// daemonPath is the route's path on a daemon, after /api/v1. It is put together
// afresh, so no spelling of the caller's path reaches the daemon.
func (r route) daemonPath() string {
	return strings.Replace(strings.TrimPrefix(string(r.endpoint), "/api/v1"), "*", r.subject, 1)
}

func parseRoute(method, escapedPath string) (route, *client.Error) {
	segments := strings.SplitN(strings.TrimSuffix(strings.TrimPrefix(escapedPath, "/"), "/"), "/", 10)
	for i, escaped := range segments {
		if segments[i], _ = url.PathUnescape(escaped); !plainWord(segments[i]) {
			return route{}, noRoute(escapedPath)
		}
	}
	r, rest := route{namespace: segments[0]}, segments[1:]
	if len(rest) > 2 && rest[0] == "daemons" {
		r.daemon, rest = rest[1], rest[2:]
	}
	switch {
	case len(rest) > 1 && rest[0] == "bindings" && r.daemon == "":
		r.subject, rest[1] = rest[1], "*"
	case len(rest) > 3 && rest[0] == "api":
		r.subject, rest[3] = rest[3], "*"
	}
	r.endpoint = endpoint("/" + strings.Join(rest, "/"))

	allowed, known := methods[r.endpoint]
	switch {
	case strings.HasPrefix(string(r.endpoint), string(approvalsEndpoint)+"/"):
		return route{}, client.Errorf(client.CodeForbidden, "approvals are decided in the cluster, never through the gateway; ask someone who may to run: kubectl flint approve")
	case strings.HasPrefix(string(r.endpoint), string(connectionsEndpoint)) && method != http.MethodGet:
		return route{}, client.Errorf(client.CodeForbidden, "Connections are not changed through the gateway; ask whoever runs the daemon")
	case !known:
		return route{}, noRoute(escapedPath)
	case allowed != "" && method != allowed:
		return route{}, client.Errorf(client.CodeMethodNotAllowed, "%s takes %s", r.endpoint, allowed)
	}
	return r, nil
}

// plainWord reports whether no server or proxy could read s as anything but one segment.
func plainWord(s string) bool {
	for i := range len(s) {
		c := s[i]
		letter := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
		if !letter && c != '_' && c != '-' && (c != '.' || i == 0) {
			return false
		}
	}
	return s != "" && len(s) <= maxSegment
}

func noRoute(path string) *client.Error {
	return client.Errorf(client.CodeNotFound, "there is no route %.200q; the gateway serves /api/v1/... and /mcp, under /NAMESPACE and /NAMESPACE/daemons/NAME", path)
}
