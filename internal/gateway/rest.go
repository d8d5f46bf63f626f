package gateway

import (
	"cmp"
	"net/http"
	"path"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/flint-operator/flint-operator/client"
	"github.com/flint-operator/flint-operator/internal/gateway/upstream"
)

// serveREST answers every route of flintd's but POST /call.
func (q *request) serveREST() *client.Error {
	answer, refusal := q.answerREST()
	if refusal == nil {
		q.write(answer.Status, answer.Body)
	}
	return refusal
}

func (q *request) answerREST() (upstream.Answer, *client.Error) {
	switch q.route.endpoint {
	case statusEndpoint:
		if q.daemon == nil {
			return q.status()
		}
	case toolsEndpoint, libraryEndpoint, approvalsEndpoint:
		return q.list()
	case findEndpoint:
		query := q.r.URL.Query()
		limit, err := strconv.Atoi(cmp.Or(query.Get("limit"), "0"))
		if err != nil {
			limit = -1
		}
		found, refusal := q.find(query.Get("q"), limit)
		if refusal != nil {
			return upstream.Answer{}, refusal
		}
		return q.join(found.entries, len(found.entries) > 0, found.merge)
	case readEndpoint:
		if detail, refusal := q.read(q.route.subject); detail != nil || refusal != nil {
			return ok("tool", detail), refusal
		}
		if q.daemon == nil {
			return upstream.Answer{}, q.notFound(q.route.subject)
		}
	case reportEndpoint:
		if strings.HasPrefix(q.route.subject, callIDPrefix) {
			return q.report()
		}
	case restoreEndpoint, retireEndpoint:
		if q.daemon != nil {
			defer q.daemon.Edited()
		}
	}
	return q.forward()
}

func ok(key string, payload any) upstream.Answer {
	return upstream.Answer{Status: http.StatusOK, Body: keyed(key, payload)}
}

// forward has the daemon answer the request.
func (q *request) forward() (upstream.Answer, *client.Error) {
	if q.daemon == nil {
		return upstream.Answer{}, client.Errorf(client.CodeNotFound, "only a daemon has %s; add /daemons/NAME to the URL, after the namespace", q.route.endpoint)
	}
	req := upstream.Request{Method: q.r.Method, Path: q.route.daemonPath(), Query: q.r.URL.Query()}
	if req.Method == http.MethodPost {
		var refusal *client.Error
		if req.Body, refusal = q.readBody(); refusal != nil {
			return upstream.Answer{}, refusal
		}
	}
	return q.send(q.r.Context(), req)
}

// join answers a list: ours alone, the daemon's alone and untouched, or the two merged.
func (q *request) join(ours any, adds bool, merge func(theirs []jsontext.Value) []jsontext.Value) (upstream.Answer, *client.Error) {
	key := path.Base(string(q.route.endpoint))
	if q.daemon == nil {
		return ok(key, ours), nil
	}
	answer, refusal := q.forward()
	if refusal != nil || !adds {
		return answer, refusal
	}
	return splice(answer, merge, key)
}

func (q *request) list() (upstream.Answer, *client.Error) {
	s, refusal := q.shelf()
	if refusal != nil {
		return upstream.Answer{}, refusal
	}
	switch q.route.endpoint {
	case toolsEndpoint:
		var tools []client.Tool
		if q.daemon == nil {
			tools = append(tools, metaTools...)
		}
		for _, tool := range s.tools {
			tools = append(tools, wireTool(tool))
		}
		tools = append(tools, s.notices()...)
		return q.join(tools, len(tools) > 0, func(theirs []jsontext.Value) []jsontext.Value {
			return append(s.withoutClashes(theirs), marshalEach(tools)...)
		})
	case libraryEndpoint:
		return appendList(q, s.libraryEntries())
	}
	var rows []client.Approval
	for _, view := range s.views {
		if !view.Object.Spec.Manifest.IsEmpty() {
			rows = append(rows, approvalRow(view))
		}
	}
	return appendList(q, rows)
}

func appendList[T any](q *request, ours []T) (upstream.Answer, *client.Error) {
	return q.join(ours, len(ours) > 0, func(theirs []jsontext.Value) []jsontext.Value { return append(theirs, marshalEach(ours)...) })
}

func (s shelf) libraryEntries() []client.LibraryEntry {
	var entries []client.LibraryEntry
	for _, view := range s.views {
		for _, tool := range view.Offer.Tools() {
			entry := client.LibraryEntry{
				Name: tool.Name, Description: tool.Description, State: client.StateActive,
				Library: client.LibraryUser, Tier: client.TierContainer, Manifest: wireManifest(tool.Manifest),
			}
			if !tool.Manifest.IsEmpty() {
				entry.Approval = client.ApprovalApproved
			}
			if clash := s.clashes[tool.Name]; clash != nil {
				entry.NeedsReview, entry.Downgraded = true, client.NullString(clash.Message)
			}
			entries = append(entries, entry)
		}
	}
	return entries
}

func (q *request) status() (upstream.Answer, *client.Error) {
	s, refusal := q.shelf()
	status := client.Status{Running: true, Dir: q.route.namespace, Tools: len(s.tools), Active: len(s.tools), ActiveCap: len(s.tools)}
	status.Libraries = []client.LibraryStatus{{Library: client.LibraryUser, Dir: status.Dir, Tools: status.Tools}}
	status.Tiers.Container = client.ContainerStatus{Available: true, Engine: "kubernetes"}
	for _, notice := range s.notices() {
		status.Invalid = append(status.Invalid, client.InvalidTool{Name: notice.Name, Code: client.CodeDuplicate, Message: notice.Description, Library: client.LibraryUser})
	}
	return ok("status", status), refusal
}

// report takes a verdict on a binding's call, as an agent's harness sends one for
// every call. Only the audit log keeps it.
func (q *request) report() (upstream.Answer, *client.Error) {
	body, refusal := q.readBody()
	if refusal != nil {
		return upstream.Answer{}, refusal
	}
	var report client.Report
	if json.Unmarshal(body, &report) != nil || report.Outcome != "positive" && report.Outcome != "negative" {
		return upstream.Answer{}, client.Errorf(client.CodeInvalidArguments, `the body must be {"outcome": "positive"} or {"outcome": "negative"}`)
	}
	report = client.Report{ID: q.route.subject, Tool: strings.TrimPrefix(path.Ext(q.route.subject), "."), Library: client.LibraryUser, Outcome: report.Outcome}
	if at, refusal := q.locate(report.Tool); at.binding == nil {
		return upstream.Answer{}, cmp.Or(refusal, q.notFound(report.Tool))
	}
	q.observer.audit.Info("report", "caller", q.caller.Name(), "namespace", q.route.namespace, "tool", report.Tool, "id", report.ID, "outcome", report.Outcome)
	return ok("report", report), nil
}
