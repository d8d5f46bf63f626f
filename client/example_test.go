package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http/httptest"
	"time"

	"github.com/flint-operator/flint-operator/client"
	"github.com/flint-operator/flint-operator/test/flintdsim"
)

// connect starts a stand-in for flintd with two Tools: add can be called, and
// weather awaits its approval.
func connect() (flint *client.Client, stop func()) {
	daemon := flintdsim.New(flintdsim.Options{})
	_, errAdd := daemon.Create(flintdsim.Tool{Name: "add", Body: "return args.a + args.b", Manifest: &client.Manifest{}})
	_, errWeather := daemon.Create(flintdsim.Tool{Name: "weather", Body: `return "sunny"`})
	server := httptest.NewServer(daemon)
	flint, err := client.New(server.URL, daemon.Token())
	if err = errors.Join(err, errAdd, errWeather); err != nil {
		log.Fatal(err)
	}
	return flint, server.Close
}

// An agent writes a Tool that wants a host, is refused, and succeeds once it is approved.
func Example() {
	ctx := context.Background()
	flint, stop := connect()
	defer stop()

	saved, err := flint.CreateTool(ctx, client.ToolSpec{
		Name:        "shout",
		Description: "Returns text in upper case.",
		Parameters:  json.RawMessage(`{"type":"object","properties":{"text":{"type":"string"}}}`),
		Source:      "return args.text.toUpperCase()",
		Examples:    []client.ToolExample{{Args: json.RawMessage(`{"text":"a"}`), Expected: json.RawMessage(`"A"`)}},
		Manifest:    &client.Manifest{Hosts: []string{"api.example.com"}},
	}, client.Meta{})
	if err != nil {
		log.Fatal(err)
	}

	args := map[string]string{"text": "hello"}
	_, err = flint.Call(ctx, "shout", args, client.Meta{})
	fmt.Println(errors.Is(err, client.CodeAwaitingApproval))

	if _, err := flint.Approve(ctx, saved.Approval.ID, "the host is ours"); err != nil {
		log.Fatal(err)
	}
	call, err := flint.Call(ctx, "shout", args, client.Meta{})
	fmt.Println(string(call.Result), err)
	// Output:
	// true
	// "HELLO" <nil>
}

func ExampleFromHome() {
	flint, err := client.FromHome("")
	if err != nil {
		log.Fatal(err)
	}
	defer flint.Close()
	status, err := flint.Status(context.Background())
	fmt.Println(status.Active, err)
}

// Kubernetes replaces a projected token before it expires.
func ExampleTokenFile() {
	flint, err := client.New("https://gateway.example.com/team", "",
		client.WithTokenSource(client.TokenFile("/var/run/secrets/flint/token")))
	if err != nil {
		log.Fatal(err)
	}
	defer flint.Close()
}

func ExampleError() {
	flint, stop := connect()
	defer stop()

	_, err := flint.Call(context.Background(), "weather", nil, client.Meta{})
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		fmt.Println(refusal.Code, refusal.Detail("status"))
	}
	// Output: awaiting_approval pending
}

func ExampleClient_CallFrom() {
	flint, stop := connect()
	defer stop()

	block := `{"type":"tool_use","id":"toolu_1","name":"fl_add","input":{"a":2,"b":3}}`
	result, err := flint.CallFrom(context.Background(), client.FormatAnthropic, block, client.Meta{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(string(result))
	// Output: {"type":"tool_result","tool_use_id":"toolu_1","content":"5"}
}

func ExampleClient_WatchPending() {
	flint, stop := connect()
	defer stop()

	for request, err := range flint.WatchPending(context.Background(), time.Second) {
		if err != nil {
			log.Print(err) // the watch goes on
			continue
		}
		fmt.Printf("%q asks for %q\n", request.Tool, request.Manifest.Hosts)
		break
	}
	// Output: "weather" asks for ["api.example.com"]
}

func ExampleFormatTools() {
	tools := []client.Tool{{
		Name:        "roll",
		Description: "Rolls a die.",
		Parameters:  json.RawMessage(`{"type":"object","properties":{"sides":{"type":"integer","enum":[6,20]}}}`),
	}}
	declarations, err := client.FormatTools(tools, client.FormatGemini)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(string(declarations))
	// Output: [{"name":"fl_roll","description":"Rolls a die.","parameters":{"type":"object","properties":{"sides":{"type":"integer","description":"One of: 6, 20."}}}}]
}

func ExampleManifest_CanonicalJSON() {
	manifest := client.Manifest{FS: "./data", Hosts: []string{"b.example.com", "a.example.com"}}
	fmt.Println(string(manifest.CanonicalJSON()))
	// Output: {"fs":"data","hosts":["a.example.com","b.example.com"]}
}
