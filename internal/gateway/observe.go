package gateway

import (
	"bufio"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	"golang.org/x/time/rate"

	"github.com/flint-operator/flint-operator/client"
	"github.com/flint-operator/flint-operator/internal/visible"
)

// auditDelay is the longest that an audit line waits for others to share its write.
const auditDelay = 100 * time.Millisecond

// observer keeps the record of calls. None of it ever holds an argument, a
// result or a tool's message, which can quote them.
type observer struct {
	calls     *prometheus.CounterVec
	durations *prometheus.HistogramVec
	refusals  *prometheus.CounterVec
	inFlight  prometheus.Gauge
	tracer    trace.Tracer
	audit     *slog.Logger
	buffer    *delayedWriter

	reviewFaults rate.Sometimes
}

func newObserver(opts Options) *observer {
	metrics := promauto.With(opts.Metrics)
	buffer := &delayedWriter{out: bufio.NewWriterSize(opts.Audit, 64<<10)}
	return &observer{
		calls: metrics.NewCounterVec(prometheus.CounterOpts{
			Name: "flint_gateway_calls_total",
			Help: "Calls by outcome. The namespace and target are empty for a call that went to no binding or daemon.",
		}, []string{"namespace", "target", "interface", "outcome"}),
		durations: metrics.NewHistogramVec(prometheus.HistogramOpts{
			Name: "flint_gateway_call_duration_seconds", Help: "How long calls took, waiting included.",
			Buckets: prometheus.ExponentialBuckets(0.001, 4, 10),
		}, []string{"namespace", "target"}),
		refusals: metrics.NewCounterVec(prometheus.CounterOpts{
			Name: "flint_gateway_refusals_total", Help: "Requests that were refused before they became a call, by error code.",
		}, []string{"code"}),
		inFlight: metrics.NewGauge(prometheus.GaugeOpts{
			Name: "flint_gateway_requests_in_flight", Help: "Requests being served, streams included.",
		}),
		tracer:       opts.Tracing.Tracer("flint-gateway"),
		audit:        slog.New(slog.NewJSONHandler(buffer, nil)).With("logger", "audit"),
		buffer:       buffer,
		reviewFaults: rate.Sometimes{Interval: 10 * time.Second},
	}
}

// forget drops the metrics of an object that is gone.
func (o *observer) forget(namespace, target string) {
	labels := prometheus.Labels{"namespace": namespace, "target": target}
	o.calls.DeletePartialMatch(labels)
	o.durations.Delete(labels)
}

// record is one call under way.
type record struct {
	*observer
	caller, namespace, via string
	began                  time.Time
	span                   trace.Span
}

func (o *observer) begin(q *request, via string) record {
	parent := propagation.TraceContext{}.Extract(context.Background(), propagation.HeaderCarrier(q.r.Header))
	_, span := o.tracer.Start(parent, "execute_tool", serverSpan)
	return record{observer: o, caller: q.caller.Name(), namespace: q.route.namespace, via: via, began: time.Now(), span: span}
}

var serverSpan = trace.WithSpanKind(trace.SpanKindServer)

func (c record) end(tool string, r result) {
	took := time.Since(c.began)
	if !client.ValidName(tool) {
		tool = visible.Line(visible.Clip(tool, client.MaxNameLength))
	}
	var code string
	if r.refusal != nil {
		code = visible.Clip(string(r.refusal.Code), client.MaxNameLength)
	}

	// A caller can put any namespace in a URL, and must not make labels by it.
	var namespace string
	if r.target != "" {
		namespace = c.namespace
	}
	c.calls.WithLabelValues(namespace, r.target, c.via, string(r.outcome)).Inc()
	c.durations.WithLabelValues(namespace, r.target).Observe(took.Seconds())

	if c.span.IsRecording() {
		c.span.SetName("execute_tool " + tool)
		c.span.SetAttributes(
			attribute.String("gen_ai.operation.name", "execute_tool"), attribute.String("gen_ai.tool.name", tool),
			attribute.String("gen_ai.tool.call.id", r.id), attribute.String("user.name", c.caller),
			attribute.String("k8s.namespace.name", c.namespace), attribute.String("flint.target", r.target),
			attribute.String("flint.interface", c.via), attribute.String("flint.outcome", string(r.outcome)))
		if code != "" {
			c.span.SetStatus(codes.Error, code)
		}
	}
	c.span.End()

	line := slog.NewRecord(c.began, slog.LevelInfo, "call", 0)
	line.AddAttrs(
		slog.String("caller", c.caller), slog.String("namespace", c.namespace), slog.String("target", r.target),
		slog.String("tool", tool), slog.String("interface", c.via), slog.String("outcome", string(r.outcome)),
		slog.String("code", code), slog.String("id", r.id), slog.Float64("durationMs", milliseconds(took)))
	_ = c.audit.Handler().Handle(context.Background(), line) // There is nowhere else to say so.
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

// delayedWriter joins lines into fewer writes, and never splits one.
type delayedWriter struct {
	mu  sync.Mutex
	out *bufio.Writer
}

func (d *delayedWriter) Write(line []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(line) > d.out.Available() {
		_ = d.out.Flush() // The error stays, and Write returns it.
	}
	if d.out.Buffered() == 0 {
		time.AfterFunc(auditDelay, d.flush)
	}
	return d.out.Write(line)
}

func (d *delayedWriter) flush() {
	d.mu.Lock()
	defer d.mu.Unlock()
	_ = d.out.Flush()
}
