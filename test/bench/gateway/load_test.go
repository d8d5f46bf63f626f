//go:build bench && e2e

// Package gateway measures the installed gateway on the real node.
package gateway

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	"github.com/flint-operator/flint-operator/test/e2e/harness"
	"github.com/flint-operator/flint-operator/test/e2e/toolpod"
)

const gatewayTool = "./test/e2e/testdata/gatewaytool"

func TestMain(m *testing.M) { harness.Main(m) }

// scene is a namespace with an agent, and one replica of the gateway.
type scene struct {
	*testing.T
	namespace, token string
	replica          *corev1.Pod
	address          string
	tls              *tls.Config
}

func newScene(t *testing.T) *scene {
	harness.NeedNode(t)
	s := &scene{T: t, namespace: harness.Namespace(t), tls: &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "flint-gateway.flint-system.svc"}}
	s.token = harness.Token(t, s.namespace, "agent", "flint-gateway")
	harness.Bind(t, s.namespace, harness.ServiceAccount(s.namespace, "agent"), "flint-caller")
	s.tls.RootCAs.AppendCertsFromPEM([]byte(harness.Kubectl(t, "get", "configmap", "flint-ca", "-n", harness.System, "-o", `jsonpath={.data.ca\.crt}`)))
	s.replica = toolpod.ReadyPod(t, harness.System, client.MatchingLabels{"app.kubernetes.io/component": "gateway"})
	s.address = net.JoinHostPort(s.replica.Status.PodIP, "8443")
	return s
}

func (s *scene) bind(name string, protocol v1alpha1.Protocol, goPackage string, command ...string) *v1alpha1.ToolBinding {
	return toolpod.Create(s, s.namespace, name, v1alpha1.Program{Protocol: protocol, Image: harness.Image(s, goPackage), Command: command})
}

func (s *scene) request(method, path, body string) []byte {
	return fmt.Appendf(nil, "%s /%s%s HTTP/1.1\r\nHost: gateway\r\nAuthorization: Bearer %s\r\nContent-Type: application/json\r\n"+
		"Accept: application/json, text/event-stream\r\nMcp-Session-Id: bench\r\nContent-Length: %d\r\n\r\n%s", method, s.namespace, path, s.token, len(body), body)
}

func (s *scene) restCall(tool, args string) []byte {
	return s.request("POST", "/api/v1/call", fmt.Sprintf(`{"name":%q,"args":%s}`, tool, args))
}

func (s *scene) mcpCall(tool, args string) []byte {
	return s.request("POST", "/mcp", fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"fl_%s","arguments":%s}}`, tool, args))
}

// caller is one connection. It does far less than net/http's client, whose cost
// would be added to both sides of a ratio and flatter it.
type caller struct {
	conn   net.Conn
	reader *bufio.Reader
	body   bytes.Buffer
}

func (s *scene) dial(address string, count int) []*caller {
	callers := make([]*caller, count)
	for i := range callers {
		conn, err := tls.Dial("tcp", address, s.tls)
		harness.Must(s, err)
		s.Cleanup(func() { conn.Close() })
		callers[i] = &caller{conn: conn, reader: bufio.NewReader(conn)}
	}
	return callers
}

// send returns the status, and leaves the answer in body.
func (c *caller) send(request []byte) (int, error) {
	if _, err := c.conn.Write(request); err != nil {
		return 0, err
	}
	resp, err := http.ReadResponse(c.reader, nil)
	if err != nil {
		return 0, err
	}
	c.body.Reset()
	_, err = c.body.ReadFrom(resp.Body)
	return resp.StatusCode, err
}

// work is one call by the numbered client.
type work func(client int) error

// expecting is the work of sending a request whose answer must hold want.
func expecting(callers []*caller, request []byte, want string) work {
	return func(client int) error {
		c := callers[client]
		if status, err := c.send(request); err != nil || status != http.StatusOK || !bytes.Contains(c.body.Bytes(), []byte(want)) {
			return fmt.Errorf("HTTP %d, %.300s: %w", status, c.body.Bytes(), err)
		}
		return nil
	}
}

// rate has clients work without pause, and returns the calls a second.
func (s *scene) rate(clients int, length time.Duration, call work) float64 {
	var calls atomic.Int64
	var running sync.WaitGroup
	began := time.Now()
	for client := range clients {
		running.Go(func() {
			for time.Since(began) < length {
				if err := call(client); err != nil {
					s.Error(err)
					return
				}
				calls.Add(1)
			}
		})
	}
	running.Wait()
	return float64(calls.Load()) / time.Since(began).Seconds()
}
