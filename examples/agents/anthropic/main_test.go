package main

import (
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/flint-operator/flint-operator/examples/agents/internal/scripted"
)

func TestATurnWithASuccessAndARefusal(t *testing.T) {
	provider := scripted.Serve(t, "/v1/messages",
		`{"id":"msg_1","type":"message","role":"assistant","stop_reason":"tool_use","content":[
			{"type":"text","text":"I will use two tools."},
			{"type":"tool_use","id":"toolu_1","name":"fl_word_count","input":{"text":"one two"}},
			{"type":"tool_use","id":"toolu_2","name":"tool_run","input":{"name":"weather","args":{}}}]}`,
		`{"id":"msg_2","type":"message","role":"assistant","stop_reason":"end_turn","content":[{"type":"text","text":"Two words."}]}`)
	sdk := anthropic.NewClient(option.WithoutEnvironmentDefaults(),
		option.WithBaseURL(provider.URL), option.WithHTTPClient(provider.Client()), option.WithAPIKey("none"))

	if answer, err := run(t.Context(), sdk, scripted.Task(t)); err != nil || answer != "Two words." {
		t.Fatalf("run = %q, %v", answer, err)
	}
	provider.Expect(0, `tools.#(name=="fl_word_count")`,
		`{"name":"fl_word_count","description":"Counts words.","input_schema":`+scripted.Parameters+`}`)
	provider.Expect(0, `tools.#(name=="fl_word_count").input_schema.properties.@keys`, `["text","least"]`)
	provider.Expect(1, "messages.#.role", `["user","assistant","user"]`)
	provider.Expect(1, "messages.2.content.0", `{"type":"tool_result","tool_use_id":"toolu_1","content":"{\"words\":2}"}`)
	provider.Expect(1, "messages.2.content.1.[tool_use_id,is_error,content.@fromstr.error.code]", `["toolu_2",true,"awaiting_approval"]`)
}
