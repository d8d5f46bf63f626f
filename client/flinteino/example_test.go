package flinteino_test

import (
	"context"
	"fmt"
	"log"

	"github.com/cloudwego/eino/adk"
	"github.com/cloudwego/eino/components/model"

	"github.com/flint-operator/flint-operator/client"
	"github.com/flint-operator/flint-operator/client/flinteino"
)

// chatModel is any of eino's models that can call tools.
var chatModel model.ToolCallingChatModel

func ExampleAttach() {
	ctx := context.Background()
	flint, err := client.FromHome("")
	if err != nil {
		log.Fatal(err)
	}
	config := &adk.ChatModelAgentConfig{Name: "assistant", Description: "Writes and uses tools.", Model: chatModel}
	flinteino.Attach(config, flint)
	agent, err := adk.NewChatModelAgent(ctx, config)
	if err != nil {
		log.Fatal(err)
	}
	events := adk.NewRunner(ctx, adk.RunnerConfig{Agent: agent}).Query(ctx, "How many words are in this sentence?")
	for event, more := events.Next(); more; event, more = events.Next() {
		if event.Err != nil {
			log.Fatal(event.Err)
		}
		if message, _, err := adk.GetMessage(event); err == nil && message != nil {
			fmt.Println(message.Content)
		}
	}
}
