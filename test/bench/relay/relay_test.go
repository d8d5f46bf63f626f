//go:build bench && e2e

package relay

import (
	"io"
	"net/http"
	"regexp"
	"strconv"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/remotecommand"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	"github.com/flint-operator/flint-operator/test/bench/report"
	"github.com/flint-operator/flint-operator/test/e2e/harness"
	"github.com/flint-operator/flint-operator/test/e2e/toolpod"
)

func TestMain(m *testing.M) { harness.Main(m) }

// TestRelay sends the same bytes to the same program through its relay and through attach.
func TestRelay(t *testing.T) {
	namespace := harness.Namespace(t)
	flow := v1alpha1.Program{Image: harness.Image(t, "./test/e2e/testdata/sandbox"), Command: []string{"/sandbox"}}
	cat := v1alpha1.Program{Protocol: "Raw", Image: flow.Image, Command: []string{"/sandbox", "--cat"}}
	idle, busy := toolpod.Create(t, namespace, "idle", flow), toolpod.Create(t, namespace, "cat", cat)
	attached := attach(t, toolpod.Bare(t, namespace, "bare", nil, cat))
	idlePod, relayed := toolpod.Pod(t, idle), toolpod.Dial(t, toolpod.Pod(t, busy))

	status := toolpod.Open(t, idlePod).Call("read", `{"name":"/proc/1/status"}`)
	found := regexp.MustCompile(`(?s)Name:\s+relay\n.*VmRSS:\s+(\d+) kB`).FindStringSubmatch(status)
	if found == nil {
		t.Fatalf("PID 1 is no relay: %s", status)
	}
	kilobytes, _ := strconv.ParseFloat(found[1], 64)
	report.Limit("relay: resident memory, idle with one stream", "MB", kilobytes*1024/1e6, 15)

	for _, size := range []struct {
		name          string
		bytes, rounds int
	}{{"100 B", 100, 50}, {"64 KiB", 64 << 10, 10}, {"1 MiB", 1 << 20, 3}} {
		var ours, theirs []time.Duration
		for range 60 {
			ours = append(ours, report.RoundTrips(t, relayed, size.bytes, size.rounds)...)
			theirs = append(theirs, report.RoundTrips(t, attached, size.bytes, size.rounds)...)
		}
		report.AtMost("relay: round trip of "+size.name+", p50", "ms", report.Millis(ours, 0.5), "attach", report.Millis(theirs, 0.5), 1.0/3)
	}
}

func attach(t *testing.T, pod *corev1.Pod) io.ReadWriter {
	request := kubernetes.NewForConfigOrDie(harness.Config()).CoreV1().RESTClient().Post().
		Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("attach").
		VersionedParams(&corev1.PodAttachOptions{Stdin: true, Stdout: true}, scheme.ParameterCodec)
	// The API server passes SPDY through, whereas it would have to translate a WebSocket.
	executor, err := remotecommand.NewSPDYExecutor(harness.Config(), http.MethodPost, request.URL())
	harness.Must(t, err)
	stdin, in := io.Pipe()
	out, stdout := io.Pipe()
	t.Cleanup(func() { in.Close() })
	go func() {
		stdout.CloseWithError(executor.StreamWithContext(t.Context(), remotecommand.StreamOptions{Stdin: stdin, Stdout: stdout}))
	}()
	return struct {
		io.Reader
		io.Writer
	}{out, in}
}
