// Command openai is an agent loop on OpenAI's Responses API, with the Tools of a
// flintd. It reads OPENAI_API_KEY. With -chat it uses Chat Completions instead.
package main

import (
	"context"
	"flag"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/responses"

	"github.com/flint-operator/flint-operator/client"
	"github.com/flint-operator/flint-operator/examples/agents/internal/cli"
)

func main() {
	chat := flag.Bool("chat", false, "use the Chat Completions API")
	cli.Main("openai-go", openai.ChatModelGPT6_2Sol, func(ctx context.Context, task cli.Task) (string, error) {
		if *chat {
			return runChat(ctx, openai.NewClient(), task)
		}
		return run(ctx, openai.NewClient(), task)
	})
}

func run(ctx context.Context, sdk openai.Client, task cli.Task) (string, error) {
	request := responses.ResponseNewParams{
		Model: task.Model,
		Input: responses.ResponseNewParamsInputUnion{OfString: openai.String(task.Prompt)},
	}
	for range cli.MaxTurns {
		// A Tool can become Active at any turn, so each turn lists them again.
		tools, err := task.Flint.ToolsAs(ctx, client.FormatOpenAI)
		if err != nil {
			return "", err
		}
		reply, err := sdk.Responses.New(ctx, request, option.WithJSONSet("tools", tools))
		if err != nil {
			return "", err
		}
		var results responses.ResponseInputParam
		for _, item := range reply.Output {
			if item.Type != "function_call" {
				continue
			}
			result, err := task.Flint.CallFrom(ctx, client.FormatOpenAI, item.RawJSON(), task.Meta)
			if err != nil {
				return "", err
			}
			results = append(results, param.Override[responses.ResponseInputItemUnionParam](result))
		}
		if len(results) == 0 {
			return reply.OutputText(), nil
		}
		request.PreviousResponseID = openai.String(reply.ID)
		request.Input = responses.ResponseNewParamsInputUnion{OfInputItemList: results}
	}
	return "", cli.ErrTooManyTurns
}
