package contract

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/flint-operator/flint-operator/client"
)

func TestTransport(t *testing.T) {
	d := anyDaemon(t)
	row := d.pending(`return "ok"`)
	deny := "POST /approvals/" + row.ID + "/deny"
	noteOf := func(size int) string { return `{"note":"` + strings.Repeat("n", size-len(`{"note":""}`)) + `"}` }

	for name, tc := range map[string]struct {
		request, body              string
		token, origin, contentType string
		status                     int
		// key is the answer's only key, if it is not "error".
		key  string
		code client.Code
	}{
		"a trailing slash":           {request: "GET /status/", status: 200, key: "status"},
		"a percent-encoded segment":  {request: "GET /tools/%63" + row.Tool[1:], status: 200, key: "tool"},
		"an empty body":              {request: deny, status: 200, key: "approval"},
		"a body at the limit":        {request: deny, body: noteOf(1 << 20), status: 200, key: "approval"},
		"a body over the limit":      {request: deny, body: noteOf(1<<20 + 1), status: 413, code: client.CodeRequestTooLarge},
		"a null note":                {request: deny, body: `{"note":null}`, status: 400},
		"a null meta":                {request: "POST /call", body: `{"name":"tool_find","args":{"query":"x"},"meta":null}`, status: 400},
		"broken JSON":                {request: deny, body: `{"note":`, status: 400},
		"another content type":       {request: deny, body: `{}`, contentType: "text/plain", status: 400},
		"a wrong token":              {request: "GET /status", token: "wrong", status: 401, code: client.CodeUnauthorized},
		"an origin before the token": {request: "GET /status", token: "wrong", origin: "https://example.com", status: 403, code: client.CodeForbidden},
		"an unknown route":           {request: "GET /nothing", status: 404, code: client.CodeNotFound},
		"a wrong method":             {request: "DELETE /approvals", status: 405, code: client.CodeMethodNotAllowed},
		"a long request line":        {request: "GET /find?q=" + strings.Repeat("q", 17<<10), status: 431},
	} {
		t.Run(name, func(t *testing.T) {
			method, path, _ := strings.Cut(tc.request, " ")
			req, err := http.NewRequest(method, d.url+"/api/v1"+path, strings.NewReader(tc.body))
			if err != nil {
				t.Fatal(err)
			}
			req.Header.Set("Authorization", "Bearer "+cmp.Or(tc.token, d.token))
			if tc.body != "" {
				req.Header.Set("Content-Type", cmp.Or(tc.contentType, "application/json"))
			}
			if tc.origin != "" {
				req.Header.Set("Origin", tc.origin)
			}
			resp, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(req)
			if err != nil {
				t.Fatal(err)
			}
			defer resp.Body.Close()
			text, _ := io.ReadAll(resp.Body)
			equal(t, "status", resp.StatusCode, tc.status)
			if tc.status == http.StatusRequestHeaderFieldsTooLarge {
				equal(t, "body", string(text), "")
				return
			}
			var envelope map[string]struct{ Code client.Code }
			err = json.Unmarshal(text, &envelope)
			key := cmp.Or(tc.key, "error")
			payload, ok := envelope[key]
			if err != nil || !ok || len(envelope) != 1 {
				t.Fatalf("got %.200s, want an object with the one key %q", text, key)
			}
			if tc.code != "" {
				equal(t, "code", payload.Code, tc.code)
			}
		})
	}
}
