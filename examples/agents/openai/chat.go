package main

import (
	"context"
	"errors"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/param"

	"github.com/flint-operator/flint-operator/client"
	"github.com/flint-operator/flint-operator/examples/agents/internal/cli"
)

func runChat(ctx context.Context, sdk openai.Client, task cli.Task) (string, error) {
	request := openai.ChatCompletionNewParams{
		Model:    task.Model,
		Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage(task.Prompt)},
	}
	for range cli.MaxTurns {
		tools, err := task.Flint.ToolsAs(ctx, client.FormatOpenAIChat)
		if err != nil {
			return "", err
		}
		reply, err := sdk.Chat.Completions.New(ctx, request, option.WithJSONSet("tools", tools))
		if err != nil {
			return "", err
		}
		if len(reply.Choices) == 0 {
			return "", errors.New("the provider answered with no choices")
		}
		message := reply.Choices[0].Message
		if len(message.ToolCalls) == 0 {
			return message.Content, nil
		}
		request.Messages = append(request.Messages, message.ToParam())
		for _, call := range message.ToolCalls {
			result, err := task.Flint.CallFrom(ctx, client.FormatOpenAIChat, call.RawJSON(), task.Meta)
			if err != nil {
				return "", err
			}
			request.Messages = append(request.Messages, param.Override[openai.ChatCompletionMessageParamUnion](result))
		}
	}
	return "", cli.ErrTooManyTurns
}
