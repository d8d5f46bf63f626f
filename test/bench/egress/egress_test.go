//go:build bench && e2e

package egress

import (
	"net/http"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/flint-operator/flint-operator/test/bench/report"
	"github.com/flint-operator/flint-operator/test/e2e/harness"
	"github.com/flint-operator/flint-operator/test/e2e/toolpod"
)

const download = 128 << 20

func TestMain(m *testing.M) { harness.Main(m) }

// TestEgress fetches the same URLs with the same program, from a tool pod and from an ordinary one.
func TestEgress(t *testing.T) {
	namespace := harness.Namespace(t)
	host := "bench." + namespace + ".test"
	chunk := make([]byte, 256<<10)
	toolpod.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/large" {
			w.Header().Set("Content-Length", strconv.Itoa(download))
			for range download / len(chunk) {
				_, _ = w.Write(chunk)
			}
		}
	}), host)
	binding := toolpod.Create(t, namespace, "tool", toolpod.Reach(t), host)
	direct := toolpod.OpenBare(t, namespace, "bare", nil)
	pod := toolpod.Pod(t, binding)
	proxied := toolpod.Open(t, pod)

	// The ordinary pod's name ends in a dot, which spares it the cluster's search domains.
	race := func(scheme, path string, rounds int) (ours, floor float64) {
		var through, around []time.Duration
		for range rounds {
			through = append(through, duration(t, proxied.Call("time", toolpod.To(scheme+"://"+host+path))))
			around = append(around, duration(t, direct.Call("time", toolpod.To(scheme+"://"+host+"."+path))))
		}
		return report.Millis(through, 0.5), report.Millis(around, 0.5)
	}
	for _, scheme := range []string{"https", "http"} {
		ours, floor := race(scheme, "/large", 9)
		report.AtLeast("egress: download by "+scheme, "MB/s", download/1e3/ours, "direct", download/1e3/floor, 0.5)
		ours, floor = race(scheme, "/", 300)
		report.Beside("egress: new connection and request by "+scheme+", p50", "ms", ours, "direct", floor)
	}

	waited := regexp.MustCompile(`waited=(\S+)`).FindStringSubmatch(toolpod.Log(t, pod, pod.Spec.InitContainers[0].Name))
	if waited == nil {
		t.Fatal("the pod made no network check")
	}
	report.Figure("egress: a pod's start waits for its NetworkPolicy", "ms", duration(t, waited[1]).Seconds()*1e3)
}

func duration(t *testing.T, text string) time.Duration {
	parsed, err := time.ParseDuration(text)
	harness.Must(t, err)
	return parsed
}
