// Command gemini is an agent loop on Google's Gemini API, with the Tools of a
// flintd. It reads GEMINI_API_KEY.
package main

import (
	"context"
	"encoding/json"

	"google.golang.org/genai"

	"github.com/flint-operator/flint-operator/client"
	"github.com/flint-operator/flint-operator/examples/agents/internal/cli"
)

func main() {
	cli.Main("google-genai-go", "gemini-3.8-flash", func(ctx context.Context, task cli.Task) (string, error) {
		sdk, err := genai.NewClient(ctx, &genai.ClientConfig{Backend: genai.BackendGeminiAPI})
		if err != nil {
			return "", err
		}
		return run(ctx, sdk, task)
	})
}

func run(ctx context.Context, sdk *genai.Client, task cli.Task) (string, error) {
	history := genai.Text(task.Prompt)
	for range cli.MaxTurns {
		// A Tool can become Active at any turn, so each turn lists them again.
		tools, err := task.Flint.ToolsAs(ctx, client.FormatGemini)
		if err != nil {
			return "", err
		}
		// The list goes in as JSON. genai.Schema would lose the order of properties,
		// and cannot read a length written as a string, as the REST API has it.
		config := &genai.GenerateContentConfig{HTTPOptions: &genai.HTTPOptions{
			ExtraBody: map[string]any{"tools": []any{map[string]any{"functionDeclarations": tools}}},
		}}
		reply, err := sdk.Models.GenerateContent(ctx, task.Model, history, config)
		if err != nil {
			return "", err
		}
		var results []*genai.Part
		for _, call := range reply.FunctionCalls() {
			block, err := task.Flint.CallFrom(ctx, client.FormatGemini, call, task.Meta)
			if err != nil {
				return "", err
			}
			result := new(genai.Part)
			if err := json.Unmarshal(block, result); err != nil {
				return "", err
			}
			results = append(results, result)
		}
		if len(results) == 0 {
			return reply.Text(), nil
		}
		history = append(history, reply.Candidates[0].Content, genai.NewContentFromParts(results, genai.RoleUser))
	}
	return "", cli.ErrTooManyTurns
}
