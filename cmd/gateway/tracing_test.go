package main

import (
	"context"
	"net"
	"strings"
	"testing"

	otlp "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"
)

type collector struct {
	otlp.UnimplementedTraceServiceServer
	exports chan string
}

func (c collector) Export(_ context.Context, export *otlp.ExportTraceServiceRequest) (*otlp.ExportTraceServiceResponse, error) {
	c.exports <- export.String()
	return new(otlp.ExportTraceServiceResponse), nil
}

func TestSpansReachTheEndpointInTheEnvironment(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server, received := grpc.NewServer(), collector{exports: make(chan string, 1)}
	otlp.RegisterTraceServiceServer(server, received)
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()

	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "http://"+listener.Addr().String())
	tracing, flush, err := newTracing(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	_, span := tracing.Tracer("test").Start(t.Context(), "execute_tool")
	span.End()
	flush()
	select {
	case export := <-received.exports:
		if !strings.Contains(export, "execute_tool") || !strings.Contains(export, "flint-gateway") {
			t.Errorf("the collector got %s", export)
		}
	default:
		t.Error("the collector got nothing")
	}
}
