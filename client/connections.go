package client

import (
	"context"
	"net/http"
)

// Connection is a credential that the daemon adds to a Tool's requests to Hosts.
// The daemon never shows its value.
type Connection struct {
	Name  string   `json:"name"`
	Hosts []string `json:"hosts"`
}

// Header is the HTTP header that a [Connection] adds.
type Header struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Connections lists the daemon's Connections.
func (c *Client) Connections(ctx context.Context) ([]Connection, error) {
	return get[[]Connection](ctx, c, "connections", nil, "connections")
}

// AddConnection stores a Connection. Like the token, header.Value is in no error.
func (c *Client) AddConnection(ctx context.Context, connection Connection, header Header) (Connection, error) {
	connection.Hosts = orEmpty(connection.Hosts)
	body := struct {
		Connection
		Header Header `json:"header"`
	}{connection, header}
	return post[Connection](ctx, c, route{path: []string{"connections"}, key: "connection", secret: header.Value}, body)
}

// RemoveConnection deletes a Connection and returns it.
func (c *Client) RemoveConnection(ctx context.Context, name string) (Connection, error) {
	return fetch[Connection](ctx, c, route{method: http.MethodDelete, path: []string{"connections", name}, key: "connection"})
}
