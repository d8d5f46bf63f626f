//go:build bench && e2e

package gateway

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	"github.com/flint-operator/flint-operator/test/bench/report"
	"github.com/flint-operator/flint-operator/test/e2e/harness"
	"github.com/flint-operator/flint-operator/test/e2e/toolpod"
)

// metrics returns a reader of the replica's metrics, by name.
func (s *scene) metrics() func(name string) float64 {
	harness.Kubectl(s, "create", "clusterrolebinding", s.namespace, "--clusterrole=flint-metrics-reader", "--serviceaccount", s.namespace+":agent")
	s.Cleanup(func() { harness.Kubectl(s, "delete", "clusterrolebinding", s.namespace) })
	req, _ := http.NewRequestWithContext(s.Context(), http.MethodGet, "https://"+net.JoinHostPort(s.replica.Status.PodIP, "9090")+"/metrics", nil)
	req.Header.Set("Authorization", "Bearer "+harness.Kubectl(s, "create", "token", "agent", "-n", s.namespace))
	// The metrics port signs its own certificate.
	scraper := http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	return func(name string) (value float64) {
		resp, err := scraper.RoundTrip(req)
		harness.Must(s, err)
		defer resp.Body.Close()
		body, _ := io.ReadAll(resp.Body)
		_, rest, _ := strings.Cut(string(body), "\n"+name+" ")
		_, err = fmt.Sscan(rest, &value)
		harness.Must(s, err)
		return value
	}
}

func TestLongLists(t *testing.T) {
	sizes, scenes := []int{500, 5000}, []*scene{newScene(t), newScene(t)}
	metric := scenes[0].metrics()
	var bindings []*v1alpha1.ToolBinding
	for i, s := range scenes {
		s.address = scenes[0].address
		bindings = append(bindings, s.bind("many", v1alpha1.ProtocolFlow, gatewayTool, "/gatewaytool", "many", strconv.Itoa(sizes[i])))
	}
	for _, binding := range bindings {
		toolpod.Pod(t, binding)
	}
	for _, list := range [][4]string{{"REST", "GET", "/api/v1/tools"}, {"MCP", "POST", "/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`}} {
		var millis, allocated [2]float64
		for i, s := range scenes {
			call := expecting(s.dial(s.address, 1), s.request(list[1], list[2], list[3]), fmt.Sprint("many_echo_", sizes[i]-1))
			harness.Must(t, call(0))
			before, took := metric("go_memstats_alloc_bytes_total"), make([]time.Duration, 100_000/sizes[i])
			for n := range took {
				began := time.Now()
				harness.Must(t, call(0))
				took[n] = time.Since(began)
			}
			millis[i], allocated[i] = report.Millis(took, 0.5), (metric("go_memstats_alloc_bytes_total")-before)/float64(len(took))/1e6
		}
		report.AtMost("gateway: "+list[0]+" list of 5,000 tools", "ms", millis[1], "10 lists of 500", 10*millis[0], 1.5)
		report.AtMost("gateway: "+list[0]+" list of 5,000 tools, allocated", "MB", allocated[1], "10 lists of 500", 10*allocated[0], 1.5)
	}
}
