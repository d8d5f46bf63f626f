//go:build bench && e2e

package gateway

import (
	"bufio"
	"bytes"
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	"github.com/flint-operator/flint-operator/test/bench/report"
	"github.com/flint-operator/flint-operator/test/e2e/harness"
	"github.com/flint-operator/flint-operator/test/e2e/toolpod"
)

const (
	initialize = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":` +
		`{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}}`
	initialized = `{"jsonrpc":"2.0","method":"notifications/initialized"}`

	// firstID stands for a call's id in mcpEcho and flowEcho, which take the arguments.
	firstID  = 1_000_000_000_000
	mcpEcho  = `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"echo","arguments":%s}}`
	flowEcho = `{"jsonrpc":"2.0","method":"call","params":{"run":"bench","call":"%d",` +
		`"tool":{"repository":null,"file":"./tools","name":"echo"},"args":%s}}`
)

// TestPeer sets the gateway as it is installed beside npm's mcp-proxy, which runs on
// loopback with no TLS, authentication or audit. Both have 16 MCP clients. The floor
// before each tool shows how far ahead of mcp-proxy a gateway could be if it did no work.
func TestPeer(t *testing.T) {
	s := newScene(t)
	s.hostMCP("sdk", "", harness.Image(t, gatewayTool), "/gatewaytool", "echo")
	toolpod.Pod(t, s.bind("text", v1alpha1.ProtocolFlow, "./examples/text", "/text"))
	rawText := toolpod.Pod(t, s.bind("raw-text", v1alpha1.ProtocolRaw, "./examples/text", "/text"))
	sdkFloor, textFloor := s.dialSDKFloor(), s.dial(s.startFloor(rawText), clients)
	peer, ours := s.startPeer(), s.dial(service, clients)

	for _, size := range []struct {
		name       string
		bytes      int
		sameServer float64
	}{{"100 B", 100, 2}, {"64 KiB", 64 << 10, 1.5}} {
		args := textArgs(size.bytes)
		sides := []work{
			numbered(peer.callers, peer.request, mcpEcho, args),
			expecting(ours, s.mcpCall("sdk_echo", args), ending),
			expecting(ours, s.mcpCall("text_echo", args), ending),
			numbered(sdkFloor, s.floorRequest, mcpEcho, args),
			numbered(textFloor, s.floorRequest, flowEcho, args),
		}
		// Processes start, and Node compiles its hot code.
		for _, side := range sides {
			s.rate(clients, 5*round, side)
		}
		rates := s.interleave(sides...)
		report.AtLeast("gateway: go-sdk echo server, "+size.name+", through the Service", "calls/s", rates[1], "mcp-proxy", rates[0], size.sameServer)
		report.AtLeast("gateway: examples/text, "+size.name+", through the Service", "calls/s", rates[2], "mcp-proxy", rates[0], 5)
		report.Beside("gateway: the floor before the go-sdk echo server, "+size.name, "calls/s", rates[3], "mcp-proxy", rates[0])
		report.Beside("gateway: the floor before examples/text, "+size.name, "calls/s", rates[4], "mcp-proxy", rates[0])
	}
}

// numbered is the work of sending a message with an id that no other call has, since a floor passes ids on.
func numbered(callers []*caller, request func(client int, body string) []byte, message, args string) work {
	var lastID atomic.Int64
	ids, sends := make([][]byte, len(callers)), make([]work, len(callers))
	for i := range callers {
		text := request(i, fmt.Sprintf(message, firstID, args))
		ids[i], sends[i] = text[bytes.Index(text, []byte(strconv.Itoa(firstID))):], expecting(callers, text, ending)
	}
	return func(client int) error {
		copy(ids[client], strconv.FormatInt(firstID+lastID.Add(1), 10))
		return sends[client](client)
	}
}

// peer is mcp-proxy before the go-sdk echo server, with a session for each client.
type peer struct {
	address  string
	callers  []*caller
	sessions []string
}

func (s *scene) startPeer() *peer {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Must(s, err)
	p := &peer{address: free.Addr().String()}
	harness.Must(s, free.Close())
	_, port, _ := net.SplitHostPort(p.address)
	program := filepath.Join(harness.Installed(s, "test/bench/gateway/peer/package-lock.json"), "node_modules/mcp-proxy/dist/bin/mcp-proxy.mjs")
	// The gateway keeps no events to replay either.
	cmd := exec.Command("node", program, "--host", "127.0.0.1", "--port", port, "--server", "stream", "--no-eventStore",
		"--", harness.Binary(s, gatewayTool), "echo")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	harness.Must(s, cmd.Start())
	s.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
	})

	for i := range clients {
		harness.Eventually(s, "mcp-proxy to start a session", func() error {
			req, _ := http.NewRequest(http.MethodPost, "http://"+p.address+"/mcp", strings.NewReader(initialize))
			req.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
			resp, err := http.DefaultTransport.RoundTrip(req)
			if err != nil {
				return err
			}
			p.sessions = append(p.sessions, resp.Header.Get("Mcp-Session-Id"))
			return resp.Body.Close()
		})
		conn, err := net.Dial("tcp", p.address)
		harness.Must(s, err)
		s.Cleanup(func() { conn.Close() })
		p.callers = append(p.callers, &caller{conn: conn, reader: bufio.NewReader(conn)})
		_, err = p.callers[i].send(p.request(i, initialized))
		harness.Must(s, err)
	}
	return p
}

func (p *peer) request(client int, body string) []byte {
	return fmt.Appendf(nil, "POST /mcp HTTP/1.1\r\nHost: %s\r\nContent-Type: application/json\r\nAccept: application/json, text/event-stream\r\n"+
		"Mcp-Protocol-Version: 2025-11-25\r\nMcp-Session-Id: %s\r\nContent-Length: %d\r\n\r\n%s", p.address, p.sessions[client], len(body), body)
}
