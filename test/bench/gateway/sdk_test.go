//go:build bench && e2e

package gateway

import (
	"fmt"
	"io"
	"os/exec"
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
	alone := s.startAlone()
	toolpod.Pod(t, sdk)
	floor, ours := s.dialSDKFloor(), s.dial(s.address, clients)

	for name, size := range map[string]int{"100 B": 100, "64 KiB": 64 << 10} {
		args := textArgs(size)
		rates := s.interleave(func(int) error {
			if outcome := alone.Call(t.Context(), mcphost.Request{Tool: "echo", Args: []byte(args)}); outcome.Kind != host.Ok {
				return fmt.Errorf("%+v", outcome)
			}
			return nil
		}, numbered(floor, s.floorRequest, mcpEcho, args), expecting(ours, s.mcpCall("sdk_echo", args), ending))
		what := "gateway: go-sdk echo server over MCP, " + name + ", 16 clients"
		report.AtLeast(what, "calls/s", rates[2], "alone on a pipe", rates[0], 0.6)
		report.Beside(what, "calls/s", rates[2], "behind the floor", rates[1])
	}
}

// dialSDKFloor returns clients of the floor before a go-sdk echo server that is ready for calls.
func (s *scene) dialSDKFloor() []*caller {
	raw := s.bind("raw-sdk", v1alpha1.ProtocolRaw, gatewayTool, "/gatewaytool", "echo")
	floor := s.dial(s.startFloor(toolpod.Pod(s, raw)), clients)
	harness.Must(s, expecting(floor, s.floorRequest(0, initialize+"\n"+initialized), "serverInfo")(0))
	return floor
}

func (s *scene) floorRequest(_ int, body string) []byte { return s.request("POST", "/mcp", body) }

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
