//go:build bench && e2e

package gateway

import (
	"bytes"
	"fmt"
	"io"
	"os/exec"
	"strconv"
	"testing"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	"github.com/flint-operator/flint-operator/internal/host"
	"github.com/flint-operator/flint-operator/internal/host/mcphost"
	"github.com/flint-operator/flint-operator/test/bench/report"
	"github.com/flint-operator/flint-operator/test/e2e/harness"
	"github.com/flint-operator/flint-operator/test/e2e/toolpod"
)

// TestSDKServer calls one go-sdk echo server on a pipe, behind the floor and behind the gateway.
func TestSDKServer(t *testing.T) {
	s := newScene(t)
	sdk := s.bind("sdk", v1alpha1.ProtocolMCP, gatewayTool, "/gatewaytool", "echo")
	raw := s.bind("raw", v1alpha1.ProtocolRaw, gatewayTool, "/gatewaytool", "echo")
	alone := s.startAlone()
	toolpod.Pod(t, sdk)
	floor, ours := s.dial(s.startFloor(toolpod.Pod(t, raw)), clients), s.dial(s.address, clients)
	harness.Must(t, expecting(floor, s.request("POST", "/mcp",
		`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"floor","version":"1"}}}`+"\n"+
			`{"jsonrpc":"2.0","method":"notifications/initialized"}`), "serverInfo")(0))

	for name, size := range map[string]int{"100 B": 100, "64 KiB": 64 << 10} {
		args := textArgs(size)
		rates := s.interleave(func(int) error {
			if outcome := alone.Call(t.Context(), mcphost.Request{Tool: "echo", Args: []byte(args)}); outcome.Kind != host.Ok {
				return fmt.Errorf("%+v", outcome)
			}
			return nil
		}, s.numbered(floor, args), expecting(ours, s.mcpCall("sdk_echo", args), ending))
		what := "gateway: go-sdk echo server over MCP, " + name + ", 16 clients"
		report.AtLeast(what, "calls/s", rates[2], "alone on a pipe", rates[0], 0.6)
		report.Beside(what, "calls/s", rates[2], "behind the floor", rates[1])
	}
}

// numbered is the work of calling echo with an id that no other call has, since the floor passes ids on.
func (s *scene) numbered(callers []*caller, args string) work {
	const first = 1_000_000_000_000
	requests, ids := make([][]byte, len(callers)), make([]int64, len(callers))
	for i := range callers {
		ids[i] = first + int64(i)*1e9
		requests[i] = s.request("POST", "/mcp", fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"echo","arguments":%s}}`, first, args))
	}
	at := bytes.Index(requests[0], []byte(strconv.Itoa(first)))
	return func(client int) error {
		ids[client]++
		copy(requests[client][at:], strconv.FormatInt(ids[client], 10))
		return expecting(callers, requests[client], ending)(client)
	}
}

// startAlone runs the go-sdk server as a child of the benchmark.
func (s *scene) startAlone() *mcphost.Conn {
	conn, err := mcphost.Open(s.Context(), s.start(exec.Command(harness.Binary(s, gatewayTool), "echo")), mcphost.Options{})
	harness.Must(s, err)
	return conn
}

// start runs a program until the test ends or its input is closed, and returns its input and output.
func (s *scene) start(cmd *exec.Cmd) io.ReadWriteCloser {
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	harness.Must(s, cmd.Start())
	s.Cleanup(func() { _ = stdin.Close(); _ = cmd.Wait() })
	return struct {
		io.Reader
		io.WriteCloser
	}{stdout, stdin}
}
