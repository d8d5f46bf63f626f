package contract

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/flint-operator/flint-operator/client"
	"github.com/flint-operator/flint-operator/test/flintdsim"
)

// A flag, because .dev/env exports FLINTD_URL and "make test" must not write to that daemon.
var external = flag.Bool("flintd", false, "test the daemon in FLINTD_URL and FLINTD_TOKEN, not the stand-in")

var local = &client.Manifest{Hosts: []string{"127.0.0.1"}}

// daemon is the daemon under test.
type daemon struct {
	*client.Client
	t          *testing.T
	ctx        context.Context
	url, token string
	// sim is set only by standIn.
	sim *flintdsim.Server
	// tools and rows are what this test made.
	tools, rows map[string]bool
}

// anyDaemon is for a case that any flintd must pass.
func anyDaemon(t *testing.T) *daemon {
	if !*external {
		d := standIn(t, flintdsim.Options{})
		d.sim = nil
		return d
	}
	return connect(t, os.Getenv("FLINTD_URL"), os.Getenv("FLINTD_TOKEN"))
}

// standIn is for a case that needs the stand-in's controls.
func standIn(t *testing.T, opts flintdsim.Options) *daemon {
	if *external {
		t.Skip("needs the stand-in's controls")
	}
	t.Parallel()
	sim := flintdsim.Serve(t, opts)
	d := connect(t, sim.URL, sim.Token())
	d.sim = sim
	return d
}

func connect(t *testing.T, url, token string) *daemon {
	c, err := client.New(url, token)
	if err != nil {
		t.Fatalf("FLINTD_URL and FLINTD_TOKEN must name a running flintd: %v", err)
	}
	d := &daemon{
		Client: c, t: t, ctx: context.Background(), // t.Context ends before tidy runs
		url: strings.TrimSuffix(url, "/"), token: strings.TrimSpace(token),
		tools: map[string]bool{}, rows: map[string]bool{},
	}
	t.Cleanup(d.tidy)
	return d
}

// tidy denies old rows too, since a restore would bring their grants back.
func (d *daemon) tidy() {
	defer d.Close()
	for id := range d.rows {
		if _, err := d.Deny(d.ctx, id, "left by flint-operator's contract suite"); err != nil && !errors.Is(err, client.CodeNotFound) {
			d.t.Errorf("the row %s may still be granted: %v", id, err)
		}
	}
	for name := range d.tools {
		if tool, err := d.ReadTool(d.ctx, name, client.ReadOptions{}); errors.Is(err, client.CodeNotFound) || tool.State == client.StateRetired {
			continue
		}
		if _, err := d.RetireTool(d.ctx, name, client.Meta{}); err != nil {
			d.t.Errorf("the Tool %s is left in use: %v", name, err)
		}
	}
}

// spec returns a Tool of a new name, whose Example expects "ok".
func (d *daemon) spec(body string, manifest *client.Manifest) client.ToolSpec {
	name := "contract_" + strings.ToLower(rand.Text()[:10])
	d.tools[name] = true
	return client.ToolSpec{
		Name:        name,
		Description: fmt.Sprintf("The Tool %s of the test %s.", name, d.t.Name()),
		Parameters:  json.RawMessage(`{"type":"object","properties":{"n":{"type":"number"}}}`),
		Source:      body + " // " + name,
		Examples:    []client.ToolExample{{Args: json.RawMessage(`{}`), Expected: json.RawMessage(`"ok"`)}},
		Manifest:    manifest,
	}
}

func (d *daemon) create(spec client.ToolSpec, meta client.Meta) client.SavedTool {
	d.t.Helper()
	return d.track(d.CreateTool(d.ctx, spec, meta))
}

func (d *daemon) update(spec client.ToolSpec) client.SavedTool {
	d.t.Helper()
	return d.track(d.UpdateTool(d.ctx, spec, client.Meta{}))
}

func (d *daemon) track(saved client.SavedTool, err error) client.SavedTool {
	d.t.Helper()
	d.check(err)
	if saved.Approval != nil {
		d.rows[saved.Approval.ID] = true
	}
	return saved
}

// pending creates a Tool that asks for the loopback host, and returns its row.
func (d *daemon) pending(body string) client.Approval {
	d.t.Helper()
	return d.row(d.create(d.spec(body, local), client.Meta{}).Name)
}

// edit gives a Tool a Body that it never had, and returns its row.
func (d *daemon) edit(name string) client.Approval {
	d.t.Helper()
	return d.row(d.update(client.ToolSpec{Name: name, Source: `return "ok" // ` + rand.Text()}).Name)
}

// listed returns the listed rows of this test's Tools.
func (d *daemon) listed() (own []client.Approval) {
	d.t.Helper()
	rows, err := d.Approvals(d.ctx)
	d.check(err)
	for _, row := range rows {
		if d.tools[row.Tool] {
			own = append(own, row)
		}
	}
	return own
}

// row returns the listed row of a Tool, or the zero row.
func (d *daemon) row(name string) client.Approval {
	d.t.Helper()
	for _, row := range d.listed() {
		if row.Tool == name {
			return row
		}
	}
	return client.Approval{}
}

func (d *daemon) approve(id, note string) client.Decision {
	d.t.Helper()
	decision, err := d.Approve(d.ctx, id, note)
	d.check(err)
	return decision
}

func (d *daemon) deny(id, note string) client.Decision {
	d.t.Helper()
	decision, err := d.Deny(d.ctx, id, note)
	d.check(err)
	return decision
}

func (d *daemon) call(name, args string) (string, error) {
	answer, err := d.Call(d.ctx, name, json.RawMessage(args), client.Meta{})
	return string(answer.Result), err
}

func (d *daemon) wantOK(name string) {
	d.t.Helper()
	result, err := d.call(name, `{}`)
	d.check(err)
	equal(d.t, "result", result, `"ok"`)
}

func (d *daemon) check(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func wantCode(t *testing.T, err error, code client.Code) {
	t.Helper()
	_ = refusalOf(t, err, code)
}

func refusalOf(t *testing.T, err error, code client.Code) *client.Error {
	t.Helper()
	refusal, ok := errors.AsType[*client.Error](err)
	if !ok || !errors.Is(err, code) {
		t.Fatalf("got the error %v, want %s", err, code)
	}
	return refusal
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func contains(t *testing.T, what, got, part string) {
	t.Helper()
	if !strings.Contains(got, part) {
		t.Errorf("%s is %.300q, which lacks %.300q", what, got, part)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
