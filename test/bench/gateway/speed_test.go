//go:build bench && e2e

package gateway

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	"github.com/flint-operator/flint-operator/test/bench/report"
	"github.com/flint-operator/flint-operator/test/e2e/harness"
	"github.com/flint-operator/flint-operator/test/e2e/toolpod"
)

const (
	clients = 16
	rounds  = 5
	round   = 300 * time.Millisecond
	// ending closes every text, so that an answer with it holds the whole.
	ending = "THE END"
)

func textArgs(size int) string {
	const sentence = "The quick brown fox jumps over the lazy dog. "
	return fmt.Sprintf(`{"text":"%s%s"}`, strings.Repeat(sentence, size/len(sentence)+1)[:size-len(ending)], ending)
}

// interleave returns each side's median rate.
func (s *scene) interleave(sides ...work) []float64 {
	samples := make([][]float64, len(sides))
	for range rounds {
		for i, side := range sides {
			samples[i] = append(samples[i], s.rate(clients, round, side))
		}
	}
	medians := make([]float64, len(sides))
	for i := range sides {
		medians[i] = report.Quantile(samples[i], 0.5)
	}
	return medians
}

func TestSpeed(t *testing.T) {
	s := newScene(t)
	text := s.bind("text", v1alpha1.ProtocolFlow, "./examples/text", "/text")
	cat := s.bind("cat", v1alpha1.ProtocolRaw, gatewayTool, "/gatewaytool", "cat")
	toolpod.Pod(t, text)
	floor, ours := s.dial(s.startFloor(toolpod.Pod(t, cat)), clients), s.dial(s.address, clients)

	for _, size := range []struct {
		name      string
		bytes     int
		rest, mcp float64
	}{{"100 B", 100, 0.5, 0.4}, {"64 KiB", 64 << 10, 0.25, 0.25}, {"1 MiB", 1 << 20, 0.25, 0.25}} {
		rest, mcp := s.restCall("text_echo", textArgs(size.bytes)), s.mcpCall("text_echo", textArgs(size.bytes))
		rates := s.interleave(expecting(floor, rest, ending), expecting(ours, rest, ending), expecting(ours, mcp, ending))
		report.AtLeast("gateway: REST echo of "+size.name+", 16 clients", "calls/s", rates[1], "floor", rates[0], size.rest)
		report.AtLeast("gateway: MCP echo of "+size.name+", 16 clients", "calls/s", rates[2], "floor", rates[0], size.mcp)
	}

	rest, mcp := s.restCall("text_echo", textArgs(100)), s.mcpCall("text_echo", textArgs(100))
	var took [3][]time.Duration
	for range 20 {
		for i, call := range []work{expecting(floor, rest, ending), expecting(ours, rest, ending), expecting(ours, mcp, ending)} {
			for range 100 {
				began := time.Now()
				harness.Must(t, call(0))
				took[i] = append(took[i], time.Since(began))
			}
		}
	}
	report.AtMost("gateway: REST echo of 100 B, one client, p50", "ms", report.Millis(took[1], 0.5), "floor", report.Millis(took[0], 0.5), 2)
	report.AtMost("gateway: MCP echo of 100 B, one client, p50", "ms", report.Millis(took[2], 0.5), "floor", report.Millis(took[0], 0.5), 2)
}
