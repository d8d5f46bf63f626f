// Command anthropic is an agent loop on Anthropic's Messages API, with the Tools
// of a flintd. It reads ANTHROPIC_API_KEY.
package main

import (
	"context"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"

	"github.com/flint-operator/flint-operator/client"
	"github.com/flint-operator/flint-operator/examples/agents/internal/cli"
)

func main() {
	cli.Main("anthropic-sdk-go", anthropic.ModelClaudeSonnet5_5, func(ctx context.Context, task cli.Task) (string, error) {
		return run(ctx, anthropic.NewClient(), task)
	})
}

func run(ctx context.Context, sdk anthropic.Client, task cli.Task) (string, error) {
	request := anthropic.MessageNewParams{
		Model:     task.Model,
		MaxTokens: 4096,
		Messages:  []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock(task.Prompt))},
	}
	for range cli.MaxTurns {
		// A Tool can become Active at any turn, so each turn lists them again.
		tools, err := task.Flint.ToolsAs(ctx, client.FormatAnthropic)
		if err != nil {
			return "", err
		}
		reply, err := sdk.Messages.New(ctx, request, option.WithJSONSet("tools", tools))
		if err != nil {
			return "", err
		}
		var text string
		var results []anthropic.ContentBlockParamUnion
		for _, block := range reply.Content {
			text += block.Text
			if block.Type != "tool_use" {
				continue
			}
			result, err := task.Flint.CallFrom(ctx, client.FormatAnthropic, block.RawJSON(), task.Meta)
			if err != nil {
				return "", err
			}
			results = append(results, param.Override[anthropic.ContentBlockParamUnion](result))
		}
		if len(results) == 0 {
			return text, nil
		}
		request.Messages = append(request.Messages, reply.ToParam(), anthropic.NewUserMessage(results...))
	}
	return "", cli.ErrTooManyTurns
}
