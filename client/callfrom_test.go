package client_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"testing"

	"github.com/flint-operator/flint-operator/client"
)

// blocks holds each format's tool call, to be given a name and arguments.
var blocks = map[client.Format]string{
	client.FormatAnthropic:  `{"type":"tool_use","id":"c1","name":%q,"input":%s}`,
	client.FormatOpenAI:     `{"type":"function_call","id":"fc_1","call_id":"c1","name":%q,"arguments":%s}`,
	client.FormatOpenAIChat: `{"type":"function","id":"c1","function":{"name":%q,"arguments":%s}}`,
	client.FormatGemini:     `{"functionCall":{"id":"c1","name":%q,"args":%s}}`,
	client.FormatVercel:     `{"type":"tool-call","toolCallId":"c1","toolName":%q,"input":%s}`,
	client.FormatMCP:        `{"name":%q,"arguments":%s}`,
}

// twoTools has echo, which answers its arguments, and greet. It refuses any other name.
func twoTools(w http.ResponseWriter, r *http.Request) {
	var call client.CallRequest
	_ = json.NewDecoder(r.Body).Decode(&call)
	switch call.Name {
	case "echo":
		fmt.Fprintf(w, `{"call":{"id":"1","result":%s}}`, call.Args)
	case "greet":
		fmt.Fprintf(w, `{"call":{"id":"1","result":"<hello> %s"}}`, call.Meta.SessionID)
	default:
		w.WriteHeader(http.StatusNotFound)
		fmt.Fprintf(w, `{"error":{"code":"not_found","message":"no Tool %s","details":{"hidden":1}}}`, call.Name)
	}
}

func TestCallsInEachFormat(t *testing.T) {
	t.Parallel()
	c := serve(t, twoTools)
	for _, format := range formats {
		var calls []string
		for _, call := range [][2]string{
			{"fl_echo", `{"z":123456789012345678901234567890,"a":1}`},
			{"fl_echo", `"{\"n\":1}"`},
			{"fl_echo", `" \n"`},
			{"fl_echo", `null`},
			{"fl_echo", `"{\"n\":"`},
			{"fl_greet", `{}`},
			{"fl_tool_retire", `{}`},
		} {
			calls = append(calls, fmt.Sprintf(blocks[format], call[0], call[1]))
		}
		if format == client.FormatGemini {
			calls = append(calls, `{"name":"fl_echo"}`)
		}
		var transcript bytes.Buffer
		for _, block := range calls {
			result, err := c.CallFrom(t.Context(), format, block, client.Meta{SessionID: "s1"})
			if err != nil {
				t.Fatalf("%s: %v", block, err)
			}
			fmt.Fprintf(&transcript, "> %s\n< %s\n", block, result)
		}
		golden(t, string(format)+".calls.txt", transcript.Bytes())
	}
}

func TestABlockThatIsNoCallIsTheCallersError(t *testing.T) {
	t.Parallel()
	handler, requests := record("{}")
	c := serve(t, handler)
	refuse := func(format client.Format, block any, want string) {
		t.Helper()
		_, err := c.CallFrom(t.Context(), format, block, client.Meta{})
		wantError(t, err, client.CodeInvalidArguments, want)
	}
	for _, format := range formats {
		for _, block := range []any{nil, "{", "[]", `{"type":"text","text":"hi"}`, map[string]int{"name": 1}} {
			refuse(format, block, "no "+string(format)+" tool call")
		}
	}
	refuse(client.FormatAnthropic, `{"type":"server_tool_use","id":"c1","name":"web_search","input":{}}`, `"tool_use"`)
	refuse(client.FormatOpenAI, `{"id":"fc_1","name":"fl_echo","arguments":"{}"}`, `"call_id"`)
	refuse("claude", `{}`, "no tool format")
	if len(requests) > 0 {
		t.Errorf("sent %s", <-requests)
	}
}

func TestALostAnswerIsNotShownToTheModelAsARefusal(t *testing.T) {
	t.Parallel()
	c := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	result, err := c.CallFrom(t.Context(), client.FormatMCP, `{"name":"fl_echo"}`, client.Meta{})
	if wantError(t, err, client.CodeTransportFailed); result != nil {
		t.Errorf("result = %s", result)
	}
}

func TestNewMCPResult(t *testing.T) {
	t.Parallel()
	for want, result := range map[string]client.MCPResult{
		`{"content":[{"type":"text","text":"{}"}],"structuredContent":{}}`: client.NewMCPResult(json.RawMessage("{}"), nil),
		`{"content":[{"type":"text","text":"null"}]}`:                      client.NewMCPResult(nil, nil),

		`{"content":[{"type":"text","text":"{\"error\":{\"code\":\"internal_error\",\"message\":\"x\"}}"}],"isError":true}`: client.NewMCPResult(nil, errors.New("x")),
	} {
		if got, _ := json.Marshal(result); string(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
