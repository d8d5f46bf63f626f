package main

import (
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/flint-operator/flint-operator/examples/agents/internal/scripted"
)

const function = `"name":"fl_word_count","description":"Counts words.","strict":false,"parameters":` + scripted.Parameters

func newSDK(provider *scripted.Provider) openai.Client {
	return openai.NewClient(option.WithBaseURL(provider.URL), option.WithHTTPClient(provider.Client()), option.WithAPIKey("none"))
}

func TestAResponsesTurnWithASuccessAndARefusal(t *testing.T) {
	provider := scripted.Serve(t, "/responses",
		`{"id":"resp_1","object":"response","output":[
			{"type":"reasoning","id":"rs_1","summary":[]},
			{"type":"function_call","id":"fc_1","call_id":"call_1","name":"fl_word_count","arguments":"{\"text\":\"one two\"}"},
			{"type":"function_call","id":"fc_2","call_id":"call_2","name":"tool_run","arguments":"{\"name\":\"weather\",\"args\":{}}"}]}`,
		`{"id":"resp_2","object":"response","output":[
			{"type":"message","id":"msg_1","role":"assistant","content":[{"type":"output_text","text":"Two words."}]}]}`)

	if answer, err := run(t.Context(), newSDK(provider), scripted.Task(t)); err != nil || answer != "Two words." {
		t.Fatalf("run = %q, %v", answer, err)
	}
	provider.Expect(0, `tools.#(name=="fl_word_count")`, `{"type":"function",`+function+`}`)
	provider.Expect(0, `tools.#(name=="fl_word_count").parameters.properties.@keys`, `["text","least"]`)
	provider.Expect(1, "previous_response_id", `"resp_1"`)
	provider.Expect(1, "input.0", `{"type":"function_call_output","call_id":"call_1","output":"{\"words\":2}"}`)
	provider.Expect(1, "input.1.[call_id,output.@fromstr.error.code]", `["call_2","awaiting_approval"]`)
}

func TestAChatTurnWithASuccessAndARefusal(t *testing.T) {
	provider := scripted.Serve(t, "/chat/completions",
		`{"id":"chat_1","choices":[{"finish_reason":"tool_calls","message":{"role":"assistant","tool_calls":[
			{"type":"function","id":"call_1","function":{"name":"fl_word_count","arguments":"{\"text\":\"one two\"}"}},
			{"type":"function","id":"call_2","function":{"name":"tool_run","arguments":"{\"name\":\"weather\",\"args\":{}}"}}]}}]}`,
		`{"id":"chat_2","choices":[{"finish_reason":"stop","message":{"role":"assistant","content":"Two words."}}]}`)

	if answer, err := runChat(t.Context(), newSDK(provider), scripted.Task(t)); err != nil || answer != "Two words." {
		t.Fatalf("runChat = %q, %v", answer, err)
	}
	provider.Expect(0, `tools.#(function.name=="fl_word_count")`, `{"type":"function","function":{`+function+`}}`)
	provider.Expect(1, "messages.#.role", `["user","assistant","tool","tool"]`)
	provider.Expect(1, "messages.2", `{"role":"tool","tool_call_id":"call_1","content":"{\"words\":2}"}`)
	provider.Expect(1, "messages.3.[tool_call_id,content.@fromstr.error.code]", `["call_2","awaiting_approval"]`)
}
