package flintdsim

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"
)

// Remote works the controls of a daemon in another process, through its [Daemon.ControlHandler].
type Remote struct {
	// URL is that of the control listener, such as "http://127.0.0.1:3547".
	URL string
}

// direct ignores proxy variables. With no idle connections, a restarted daemon costs no control.
var direct = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

func ask[Out any](ctx context.Context, r Remote, name string, in any) (out Out, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, r.URL+"/"+name, bytes.NewReader(encode(in)))
	if err != nil {
		return out, err
	}
	resp, err := direct.Do(req)
	if err != nil {
		return out, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		reason, _ := io.ReadAll(io.LimitReader(resp.Body, 4<<10))
		return out, fmt.Errorf("the control %s answered %s: %s", name, resp.Status, bytes.TrimSpace(reason))
	}
	err = json.NewDecoder(resp.Body).Decode(&out)
	return out, err
}

func tell(ctx context.Context, r Remote, name string, in any) error {
	_, err := ask[none](ctx, r, name, in)
	return err
}

// SetToken is [Daemon.SetToken].
func (r Remote) SetToken(ctx context.Context, token string) error {
	return tell(ctx, r, "SetToken", token)
}

// Create is [Daemon.Create].
func (r Remote) Create(ctx context.Context, spec Tool) (Row, error) {
	return ask[Row](ctx, r, "Create", spec)
}

// CreateMany is [Daemon.CreateMany].
func (r Remote) CreateMany(ctx context.Context, spec Tool, n int) error {
	return tell(ctx, r, "CreateMany", createManyArgs{Tool: spec, N: n})
}

// Edit is [Daemon.Edit].
func (r Remote) Edit(ctx context.Context, spec Tool) (Row, error) {
	return ask[Row](ctx, r, "Edit", spec)
}

// Restore is [Daemon.Restore].
func (r Remote) Restore(ctx context.Context, name string, n int) (Row, error) {
	return ask[Row](ctx, r, "Restore", restoreArgs{Name: name, N: n})
}

// Retire is [Daemon.Retire].
func (r Remote) Retire(ctx context.Context, name string) (Row, error) {
	return ask[Row](ctx, r, "Retire", name)
}

// Verify is [Daemon.Verify].
func (r Remote) Verify(ctx context.Context, name string) (Row, error) {
	return ask[Row](ctx, r, "Verify", name)
}

// Hang is [Daemon.Hang].
func (r Remote) Hang(ctx context.Context, on bool) error {
	return tell(ctx, r, "Hang", on)
}

// HoldExamples is [Daemon.HoldExamples].
func (r Remote) HoldExamples(ctx context.Context, on bool) error {
	return tell(ctx, r, "HoldExamples", on)
}

// SlowExamples is [Daemon.SlowExamples].
func (r Remote) SlowExamples(ctx context.Context, by time.Duration) error {
	return tell(ctx, r, "SlowExamples", by)
}

// LoseAnswers is [Daemon.LoseAnswers].
func (r Remote) LoseAnswers(ctx context.Context, n int) error {
	return tell(ctx, r, "LoseAnswers", n)
}

// FailExamples is [Daemon.FailExamples].
func (r Remote) FailExamples(ctx context.Context, name, reason string) error {
	return tell(ctx, r, "FailExamples", failExamplesArgs{Name: name, Reason: reason})
}

// FillActiveCap is [Daemon.FillActiveCap].
func (r Remote) FillActiveCap(ctx context.Context, on bool) error {
	return tell(ctx, r, "FillActiveCap", on)
}

// RebuildIndex is [Daemon.RebuildIndex].
func (r Remote) RebuildIndex(ctx context.Context, after Damage) error {
	return tell(ctx, r, "RebuildIndex", after)
}

// Row is [Daemon.Row].
func (r Remote) Row(ctx context.Context, name string) (Row, error) {
	return ask[Row](ctx, r, "Row", name)
}

// Rows is [Daemon.Rows].
func (r Remote) Rows(ctx context.Context, name string) ([]Row, error) {
	return ask[[]Row](ctx, r, "Rows", name)
}

// Decisions is [Daemon.Decisions].
func (r Remote) Decisions(ctx context.Context, name string) ([]Decision, error) {
	return ask[[]Decision](ctx, r, "Decisions", name)
}

// Runs is [Daemon.Runs].
func (r Remote) Runs(ctx context.Context, name string) ([]Run, error) {
	return ask[[]Run](ctx, r, "Runs", name)
}

// Requests is [Daemon.Requests].
func (r Remote) Requests(ctx context.Context, route string) (int, error) {
	return ask[int](ctx, r, "Requests", route)
}
