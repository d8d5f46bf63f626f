package mcphost

import (
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/flint-operator/flint-operator/internal/envelope"
)

const (
	// These end a list whose pages never do.
	maxListPages = 10_000
	maxListBytes = 64 << 20

	relistTimeout = 30 * time.Second
	// relistPause spaces out the lists of a server that announces changes without end.
	relistPause = 250 * time.Millisecond
)

// Tool is one tool that a server offers.
type Tool struct {
	Name         string         `json:"name"`
	Title        string         `json:"title,omitzero"`
	Description  string         `json:"description,omitzero"`
	InputSchema  jsontext.Value `json:"inputSchema,omitzero"`
	OutputSchema jsontext.Value `json:"outputSchema,omitzero"`
	Annotations  jsontext.Value `json:"annotations,omitzero"`
}

// Tools returns the server's latest list. The caller must not change it.
func (c *Conn) Tools() []Tool { return *c.tools.Load() }

func (c *Conn) list(ctx context.Context) error {
	var tools []Tool
	seen := map[string]bool{}
	params, size := []byte("{}"), 0
	for pages := 0; pages < maxListPages && size < maxListBytes; pages++ {
		var page struct {
			Tools      []Tool `json:"tools"`
			NextCursor string `json:"nextCursor"`
		}
		n, err := c.request(ctx, "tools/list", params, &page)
		if err != nil {
			return err
		}
		for _, tool := range page.Tools {
			if tool.Name == "" {
				return fmt.Errorf("tool %d in the answer to tools/list has no name", len(tools)+1)
			}
			if seen[tool.Name] {
				return fmt.Errorf("the server lists %.100q twice", tool.Name)
			}
			seen[tool.Name] = true
			tools = append(tools, tool)
		}
		if page.NextCursor == "" {
			c.tools.Store(&tools)
			return nil
		}
		size += n
		params = append(envelope.AppendQuote([]byte(`{"cursor":`), page.NextCursor), '}')
	}
	return fmt.Errorf("the server's list of tools does not end within %d pages and %d MiB", maxListPages, maxListBytes>>20)
}

// followChanges lists again whenever the server says so. A list that fails
// leaves the last one in place.
func (c *Conn) followChanges(changed func()) {
	for {
		select {
		case <-c.Done():
			return
		case <-c.stale:
		}
		ctx, cancel := context.WithTimeout(context.Background(), relistTimeout)
		err := c.list(ctx)
		cancel()
		if err == nil && changed != nil {
			changed()
		}
		select {
		case <-c.Done():
		case <-time.After(relistPause):
		}
	}
}
