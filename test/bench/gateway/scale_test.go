//go:build bench && e2e

package gateway

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	"github.com/flint-operator/flint-operator/internal/gateway/fleet"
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

func TestOverload(t *testing.T) {
	const connections, length = 1000, 3 * time.Second
	s := newScene(t)
	metric := s.metrics()
	toolpod.Pod(t, s.bind("count", v1alpha1.ProtocolFlow, gatewayTool, "/gatewaytool", "flow"))
	callers := s.dial(s.address, connections)

	// With a tool that waits, the limit is the pod's slots. With an echo it is the
	// processor, which the clients and their refusals have to share.
	for _, load := range [][3]string{{"a 50 ms tool", "count_work", `{"id":"","millis":50}`}, {"an echo", "count_echo", textArgs(100)}} {
		request := s.restCall(load[1], load[2])
		peak := s.rate(2*fleet.MaxPerPod, time.Second, expecting(callers, request, `"call"`))

		var mu sync.Mutex
		var served int
		var refusals []time.Duration
		// Each connection keeps to a timetable, whatever it is answered.
		interval, began := time.Duration(connections/(2*peak)*float64(time.Second)), time.Now()
		sent := make([]int, connections)
		offered := s.rate(connections, length, func(client int) error {
			time.Sleep(time.Until(began.Add(interval*time.Duration(sent[client]) + interval*time.Duration(client)/connections)))
			sent[client]++
			start := time.Now()
			status, err := callers[client].send(request)
			mu.Lock()
			defer mu.Unlock()
			switch body := callers[client].body.Bytes(); {
			case status == http.StatusOK:
				served++
			case status == http.StatusServiceUnavailable && bytes.Contains(body, []byte(`"NotRun"`)):
				refusals = append(refusals, time.Since(start))
			default:
				return fmt.Errorf("HTTP %d, %.300s: %w", status, body, err)
			}
			return nil
		})
		what := "gateway: 1,000 connections overloading " + load[0]
		report.Beside(what+", offered", "calls/s", offered, "peak", peak)
		report.AtLeast(what+", served", "calls/s", float64(served)/time.Since(began).Seconds(), "peak", peak, 0.8)
		if len(refusals) > 0 {
			report.Figure(what+", a refusal's p99", "ms", report.Millis(refusals, 0.99))
		}
	}
	report.Figure("gateway: resident memory after those overloads", "MB", metric("process_resident_memory_bytes")/1e6)
}
