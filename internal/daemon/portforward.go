package daemon

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/streaming/pkg/httpstream"
	kclient "sigs.k8s.io/controller-runtime/pkg/client"
)

// portForward reaches a port on the loopback of the pod that a selector finds.
type portForward struct {
	reader    kclient.Reader
	config    *rest.Config
	namespace string
	selector  labels.Selector
	port      int
}

// dial looks the pod up anew each time, so a restart costs only the open connections.
func (p portForward) dial(ctx context.Context, _, _ string) (net.Conn, error) {
	pod, err := p.pod(ctx)
	if err != nil {
		return nil, err
	}
	server, _, err := rest.DefaultServerUrlFor(p.config)
	if err != nil {
		return nil, err
	}
	dialer, err := portforward.NewSPDYOverWebsocketDialerForStreaming(
		server.JoinPath("/api/v1/namespaces", p.namespace, "pods", pod, "portforward"), p.config)
	if err != nil {
		return nil, err
	}
	tunnel, _, err := dialer.Dial(portforward.PortForwardProtocolV1Name)
	if err != nil {
		return nil, fmt.Errorf("port-forward to pod %s: %w", pod, err)
	}
	// The kubelet connects once it has both an error stream and a data stream.
	var stream httpstream.Stream
	for _, kind := range []string{corev1.StreamTypeError, corev1.StreamTypeData} {
		headers := http.Header{}
		headers.Set(corev1.StreamType, kind)
		headers.Set(corev1.PortHeader, strconv.Itoa(p.port))
		headers.Set(corev1.PortForwardRequestIDHeader, "0")
		if stream, err = tunnel.CreateStream(headers); err != nil {
			_ = tunnel.Close()
			return nil, fmt.Errorf("port-forward to pod %s: %w", pod, err)
		}
		if kind == corev1.StreamTypeError {
			// An unread stream would stall the tunnel. Anything on it ends the connection.
			go func(errors httpstream.Stream) {
				if n, _ := errors.Read(make([]byte, 1)); n > 0 {
					_ = tunnel.Close()
				}
			}(stream)
		}
	}
	return forwarded{stream, tunnel}, nil
}

func (p portForward) pod(ctx context.Context) (string, error) {
	var pods corev1.PodList
	if err := p.reader.List(ctx, &pods, kclient.InNamespace(p.namespace), kclient.MatchingLabelsSelector{Selector: p.selector}); err != nil {
		return "", fmt.Errorf("listing the daemon's pods: %w", err)
	}
	running := slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
		return pod.Status.Phase != corev1.PodRunning || pod.DeletionTimestamp != nil
	})
	if len(running) != 1 {
		return "", fmt.Errorf("podSelector %q finds %d running pods in namespace %s, and must find one", p.selector, len(running), p.namespace)
	}
	return running[0].Name, nil
}

// forwarded is a port-forward's data stream as a net.Conn. It has no deadlines:
// an HTTP client ends a late request by closing the connection.
type forwarded struct {
	httpstream.Stream
	tunnel httpstream.Connection
}

func (f forwarded) Close() error                   { return f.tunnel.Close() }
func (forwarded) LocalAddr() net.Addr              { return &net.TCPAddr{} }
func (forwarded) RemoteAddr() net.Addr             { return &net.TCPAddr{} }
func (forwarded) SetDeadline(time.Time) error      { return nil }
func (forwarded) SetReadDeadline(time.Time) error  { return nil }
func (forwarded) SetWriteDeadline(time.Time) error { return nil }
