package flinteino_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/cloudwego/eino/adk"
	"github.com/cloudwego/eino/components/model"
	"github.com/cloudwego/eino/components/tool"
	"github.com/cloudwego/eino/compose"
	"github.com/cloudwego/eino/schema"
	"github.com/google/go-cmp/cmp"

	"github.com/flint-operator/flint-operator/client"
	"github.com/flint-operator/flint-operator/client/flinteino"
	"github.com/flint-operator/flint-operator/test/flintdsim"
)

// step is one turn of the scripted model: it does what before says, then calls a tool.
type step struct {
	before     func()
	name, args string
}

// scripted is a model that plays its steps and then says "done".
type scripted struct {
	steps []step
	// offered is the tools that it was given at each turn.
	offered [][]*schema.ToolInfo
	// read is the tool results in its last history, as "name -> content".
	read []string
}

func (m *scripted) Generate(_ context.Context, history []*schema.Message, opts ...model.Option) (*schema.Message, error) {
	m.offered = append(m.offered, model.GetCommonOptions(nil, opts...).Tools)
	turn := 0
	m.read = nil
	for _, message := range history {
		switch message.Role {
		case schema.Assistant:
			turn++
		case schema.Tool:
			m.read = append(m.read, message.ToolName+" -> "+message.Content)
		}
	}
	if turn == len(m.steps) {
		return schema.AssistantMessage("done", nil), nil
	}
	s := m.steps[turn]
	if s.before != nil {
		s.before()
	}
	call := schema.ToolCall{ID: fmt.Sprint("call_", turn), Function: schema.FunctionCall{Name: s.name, Arguments: s.args}}
	return schema.AssistantMessage("", []schema.ToolCall{call}), nil
}

func (m *scripted) Stream(ctx context.Context, history []*schema.Message, opts ...model.Option) (*schema.StreamReader[*schema.Message], error) {
	message, err := m.Generate(ctx, history, opts...)
	return schema.StreamReaderFromArray([]*schema.Message{message}), err
}

func (m *scripted) names(turn int) (names []string) {
	for _, info := range m.offered[turn] {
		if !client.IsMetaTool(info.Name) {
			names = append(names, info.Name)
		}
	}
	return names
}

func newRunner(t *testing.T, c *client.Client, config adk.ChatModelAgentConfig, streaming bool) *adk.Runner {
	t.Helper()
	config.Name, config.Description = "tester", "Plays a script."
	flinteino.Attach(&config, c)
	agent, err := adk.NewChatModelAgent(t.Context(), &config)
	if err != nil {
		t.Fatal(err)
	}
	return adk.NewRunner(t.Context(), adk.RunnerConfig{Agent: agent, EnableStreaming: streaming})
}

// play returns each tool result that the run emitted, as "name -> content".
func play(ctx context.Context, runner *adk.Runner, opts ...adk.AgentRunOption) (results []string, err error) {
	for events := runner.Query(ctx, "go", opts...); ; {
		event, more := events.Next()
		if !more {
			return results, nil
		}
		if event.Err != nil {
			return results, event.Err
		}
		message, _, err := adk.GetMessage(event)
		if err != nil {
			return results, err
		}
		if message != nil && message.Role == schema.Tool {
			results = append(results, message.ToolName+" -> "+message.Content)
		}
	}
}

func activate(sim *flintdsim.Server, name, body string) {
	sim.Create(flintdsim.Tool{Name: name, Body: body, Manifest: &client.Manifest{}})
	sim.Verify(name)
}

func TestAToolWrittenInARunIsCalledInThatRun(t *testing.T) {
	for _, streaming := range []bool{false, true} {
		t.Run(fmt.Sprint("streaming=", streaming), func(t *testing.T) {
			t.Parallel()
			sim := flintdsim.Serve(t, flintdsim.Options{})
			const parameters = `{"properties":{"n":{"type":"integer"},"a":{"type":"string"}},"type":"object"}`
			verify := func() {
				if _, err := sim.Daemon.Verify("double"); err != nil {
					t.Error(err)
				}
			}
			m := &scripted{steps: []step{
				{name: "tool_create", args: `{"name":"double","description":"Doubles n.","parameters_json":` + parameters +
					`,"execute_source":"return args.n * 2","examples":[{"args":{"n":1},"expected":2}]}`},
				{before: verify, name: "tool_run", args: `{"name":"double","args":{"n":2}}`},
				{name: "fl_double", args: `{"n":21}`},
			}}
			var guarded []string
			guard := compose.ToolMiddleware{Invokable: func(next compose.InvokableToolEndpoint) compose.InvokableToolEndpoint {
				return func(ctx context.Context, input *compose.ToolInput) (*compose.ToolOutput, error) {
					guarded = append(guarded, input.Name)
					return next(ctx, input)
				}
			}}
			config := adk.ChatModelAgentConfig{Model: m}
			config.ToolsConfig.ToolCallMiddlewares = []compose.ToolMiddleware{guard}

			results, err := play(t.Context(), newRunner(t, sim.Client, config, streaming))
			if err != nil || len(results) != 3 {
				t.Fatalf("results = %q, %v", results, err)
			}
			if diff := cmp.Diff([]string{"tool_run -> 4", "fl_double -> 42"}, results[1:]); diff != "" {
				t.Error(diff)
			}
			if diff := cmp.Diff([][]string{nil, nil, {"fl_double"}}, [][]string{m.names(0), m.names(1), m.names(2)}); diff != "" {
				t.Fatalf("tools offered at each step: %s", diff)
			}
			if diff := cmp.Diff([]string{"tool_create", "tool_run", "fl_double"}, guarded); diff != "" {
				t.Errorf("calls that the agent's middleware saw: %s", diff)
			}
			offered, _ := m.offered[2][len(m.offered[2])-1].ToJSONSchema()
			if got, _ := json.Marshal(offered); string(got) != parameters {
				t.Errorf("schema = %s, want %s", got, parameters)
			}
		})
	}
}

func TestRefusalsReachTheModel(t *testing.T) {
	t.Parallel()
	sim := flintdsim.Serve(t, flintdsim.Options{})
	activate(sim, "echo", "return args")
	sim.Create(flintdsim.Tool{Name: "weather"})
	sim.Verify("weather")
	m := &scripted{steps: []step{
		{name: "tool_run", args: `{"name":"weather","args":{}}`},
		{name: "fl_echo", args: `{"a":`},
		{name: "fl_echo", args: " "},
		{name: "fl_invented", args: "{}"},
		{before: func() { _, _ = sim.Daemon.Retire("echo") }, name: "fl_echo", args: "{}"},
	}}
	_, err := play(t.Context(), newRunner(t, sim.Client, adk.ChatModelAgentConfig{Model: m}, false))
	want := []string{
		"tool_run -> awaiting_approval: ", "fl_echo -> invalid_arguments: ", "fl_echo -> {}",
		"fl_invented -> not_found: ", "fl_echo -> not_found: ",
	}
	if err != nil || !slices.EqualFunc(m.read, want, strings.HasPrefix) {
		t.Fatalf("the model read %q, %v; want each to start with %q", m.read, err, want)
	}
	if names := m.names(len(m.steps)); names != nil {
		t.Errorf("a retired Tool is still offered: %q", names)
	}
}

func TestALostAnswerEndsTheRun(t *testing.T) {
	t.Parallel()
	sim := flintdsim.Serve(t, flintdsim.Options{})
	activate(sim, "echo", "return args")
	hangUp := func() { sim.Intercept(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }) }
	m := &scripted{steps: []step{{before: hangUp, name: "fl_echo", args: "{}"}}}
	results, err := play(t.Context(), newRunner(t, sim.Client, adk.ChatModelAgentConfig{Model: m}, false))
	if !errors.Is(err, client.CodeTransportFailed) || results != nil || len(m.offered) != 1 {
		t.Errorf("got %q and %v after %d turns, want transport_failed after 1", results, err, len(m.offered))
	}
}

func TestEachRunIsOneSession(t *testing.T) {
	t.Parallel()
	sim := flintdsim.Serve(t, flintdsim.Options{})
	activate(sim, "echo", "return args")
	var mu sync.Mutex
	var metas []client.Meta
	sim.Intercept(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var call client.CallRequest
		if json.Unmarshal(body, &call) == nil {
			mu.Lock()
			metas = append(metas, call.Meta)
			mu.Unlock()
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		sim.ServeHTTP(w, r)
	})
	m := &scripted{steps: []step{{name: "fl_echo"}, {name: "fl_echo"}}}
	runner := newRunner(t, sim.Client, adk.ChatModelAgentConfig{Model: m}, false)
	for _, opts := range [][]adk.AgentRunOption{nil, nil, {adk.WithSessionValues(map[string]any{flinteino.SessionKey: "chat-7"})}} {
		if _, err := play(t.Context(), runner, opts...); err != nil {
			t.Fatal(err)
		}
	}
	mu.Lock()
	defer mu.Unlock()
	sessions := slices.Compact(slices.Clone(metas))
	if len(metas) != 6 || len(sessions) != 3 || sessions[0].SessionID == "" || sessions[2] != (client.Meta{Harness: "eino", SessionID: "chat-7"}) {
		t.Errorf("meta of three runs of two calls = %+v", metas)
	}
}

type ownTool string

func (o ownTool) Info(context.Context) (*schema.ToolInfo, error) {
	return &schema.ToolInfo{Name: string(o)}, nil
}

func (ownTool) InvokableRun(context.Context, string, ...tool.Option) (string, error) {
	return "own", nil
}

func TestTheAgentKeepsItsOwnTools(t *testing.T) {
	t.Parallel()
	sim := flintdsim.Serve(t, flintdsim.Options{})
	m := &scripted{steps: []step{{name: "clock"}, {name: "invented"}}}
	config := adk.ChatModelAgentConfig{Model: m}
	config.ToolsConfig.Tools = []tool.BaseTool{ownTool("clock")}
	asked := ""
	config.ToolsConfig.UnknownToolsHandler = func(_ context.Context, name, _ string) (string, error) {
		asked = name
		return "no such tool", nil
	}
	results, err := play(t.Context(), newRunner(t, sim.Client, config, false))
	if err != nil || !slices.Contains(results, "clock -> own") || asked != "invented" || !slices.Equal(m.names(1), []string{"clock"}) {
		t.Errorf("results = %q, %v; the agent's handler was asked for %q", results, err, asked)
	}

	config.ToolsConfig.Tools = []tool.BaseTool{ownTool("tool_find")}
	if _, err := play(t.Context(), newRunner(t, sim.Client, config, false)); err == nil || !strings.Contains(err.Error(), `both have a tool named "tool_find"`) {
		t.Errorf("a clash of names gave %v", err)
	}
}
