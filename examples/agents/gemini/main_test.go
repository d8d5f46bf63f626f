package main

import (
	"testing"

	"google.golang.org/genai"

	"github.com/flint-operator/flint-operator/examples/agents/internal/scripted"
)

func TestATurnWithASuccessAndARefusal(t *testing.T) {
	provider := scripted.Serve(t, "/v1/models/scripted:generateContent",
		`{"candidates":[{"finishReason":"STOP","content":{"role":"model","parts":[
			{"functionCall":{"id":"call_1","name":"fl_word_count","args":{"text":"one two"}}},
			{"functionCall":{"name":"tool_run","args":{"name":"weather","args":{}}}}]}}]}`,
		`{"candidates":[{"finishReason":"STOP","content":{"role":"model","parts":[{"text":"Two words."}]}}]}`)
	sdk, err := genai.NewClient(t.Context(), &genai.ClientConfig{
		Backend: genai.BackendGeminiAPI, APIKey: "none",
		HTTPClient: provider.Client(), HTTPOptions: genai.HTTPOptions{BaseURL: provider.URL},
	})
	if err != nil {
		t.Fatal(err)
	}

	if answer, err := run(t.Context(), sdk, scripted.Task(t)); err != nil || answer != "Two words." {
		t.Fatalf("run = %q, %v", answer, err)
	}
	provider.Expect(0, `tools.0.functionDeclarations.#(name=="fl_word_count")`,
		`{"name":"fl_word_count","description":"Counts words.","parameters":{"type":"object","required":["text"],"properties":{
			"text":{"type":"string","maxLength":"80"},"least":{"type":"integer","description":"One of: 1, 2."}}}}`)
	provider.Expect(0, `tools.0.functionDeclarations.#(name=="fl_word_count").parameters.properties.@keys`, `["text","least"]`)
	provider.Expect(1, "contents.#.role", `["user","model","user"]`)
	provider.Expect(1, "contents.2.parts.0",
		`{"functionResponse":{"id":"call_1","name":"fl_word_count","response":{"output":{"words":2}}}}`)
	provider.Expect(1, "contents.2.parts.1.functionResponse.[name,response.error.code]", `["tool_run","awaiting_approval"]`)
}
