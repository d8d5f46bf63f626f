//go:build linux

package relay

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strings"
	"time"

	"golang.org/x/net/dns/dnsmessage"
	"golang.org/x/time/rate"
)

// A tool chooses how many names it looks up, so only some are reported.
const (
	lookupEvery, lookupBurst = 10 * time.Second, 20
	reportTimeout            = 10 * time.Second
)

// RefuseLookups is the pod's name server until conn is closed. It knows no name
// and asks nobody, but it tells the author what the tool was after: in the log,
// and as an Event by way of the egress proxy, if the pod has one. A client that
// ignores proxy settings would otherwise fail without a trace.
func RefuseLookups(conn net.PacketConn, proxy string, log *slog.Logger) {
	limit := rate.NewLimiter(rate.Every(lookupEvery), lookupBurst)
	var last string
	var lastAt time.Time
	packet := make([]byte, 1500)
	for {
		n, from, err := conn.ReadFrom(packet)
		if err != nil {
			return
		}
		name, answer, err := noSuchName(packet[:n])
		if err != nil {
			continue
		}
		_, _ = conn.WriteTo(answer, from)
		// One look-up is several queries.
		if name == "" || name == last && time.Since(lastAt) < lookupEvery || !limit.Allow() {
			continue
		}
		last, lastAt = name, time.Now()
		log.Warn("The tool looked up a name that it cannot reach; to ask for it, add it to spec.manifest.hosts", "name", name)
		if proxy != "" {
			go report(proxy, name)
		}
	}
}

// noSuchName answers a query, and returns the name if an address was asked for.
func noSuchName(query []byte) (name string, answer []byte, err error) {
	var parser dnsmessage.Parser
	header, err := parser.Start(query)
	if err != nil {
		return "", nil, err
	}
	question, err := parser.Question()
	if err != nil {
		return "", nil, err
	}
	message := dnsmessage.Message{
		Header: dnsmessage.Header{
			ID: header.ID, Response: true, Authoritative: true, RCode: dnsmessage.RCodeNameError,
			RecursionDesired: header.RecursionDesired, RecursionAvailable: true,
		},
		Questions: []dnsmessage.Question{question},
	}
	// A resolver asks for the IPv6 address of an approved host too, whose alias has none.
	if question.Type == dnsmessage.TypeA {
		name = strings.TrimSuffix(question.Name.String(), ".")
	}
	answer, err = message.Pack()
	return name, answer, err
}

// report asks the proxy about a name, in the one request that it never forwards.
func report(proxy, name string) {
	if strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), reportTimeout)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", proxy)
	if err != nil {
		return
	}
	context.AfterFunc(ctx, func() { conn.Close() })
	fmt.Fprintf(conn, "OPTIONS * HTTP/1.1\r\nHost: %s\r\nMax-Forwards: 0\r\nConnection: close\r\n\r\n", name)
	_, _ = io.Copy(io.Discard, conn)
}
