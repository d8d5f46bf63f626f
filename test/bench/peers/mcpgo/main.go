// Command mcpgo serves echo over stdio with mark3labs/mcp-go, for benchmarks.
package main

import (
	"context"
	"log"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

func echo(_ context.Context, req mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	text, err := req.RequireString("text")
	if err != nil {
		return nil, err
	}
	return mcp.NewToolResultText(text), nil
}

func main() {
	s := server.NewMCPServer("echo", "1")
	s.AddTool(mcp.NewTool("echo", mcp.WithDescription("Returns the text unchanged."), mcp.WithString("text", mcp.Required())), echo)
	if err := server.ServeStdio(s); err != nil {
		log.Fatal(err)
	}
}
