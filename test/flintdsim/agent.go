package flintdsim

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/flint-operator/flint-operator/client"
)

// Tool is a Tool as a test writes it. Only Name is required.
//
// The controls that take one play an agent without its waits: they take no turn
// in the Library's queue, work while the daemon hangs, and check neither the
// Body nor the Manifest. The Tool takes any object, and its one Example passes
// unless the Body throws.
type Tool struct {
	Name string
	// Library defaults to the one that takes new Tools, or that wins a name clash.
	Library string
	// Body defaults to `return "ok"`.
	Body string
	// Manifest defaults to the host api.example.com. An empty one needs no approval.
	Manifest *client.Manifest
	// Session is the row's requester.
	Session string
}

var anyObject = schema{text: json.RawMessage(`{"type":"object"}`)}

func (s Tool) meta() client.Meta { return client.Meta{Library: s.Library} }

func (s Tool) over(c content) content {
	if s.Body != "" {
		c.body = newBody(s.Body)
	}
	if s.Manifest != nil {
		c.manifest = s.Manifest.Canonical()
	}
	return c
}

// Create adds a Draft and returns its pending row, or the zero Row if its Manifest is empty.
func (d *Daemon) Create(spec Tool) (Row, error) {
	l, err := d.libraryFor(spec.meta())
	if err != nil {
		return Row{}, err
	}
	spec.Body = cmp.Or(spec.Body, `return "ok"`)
	c := spec.over(content{
		description: "The test Tool " + spec.Name + ".",
		parameters:  anyObject,
		examples:    []client.ToolExample{{Args: json.RawMessage("{}")}},
		manifest:    client.Manifest{Hosts: []string{"api.example.com"}},
	})
	d.mu.Lock()
	defer d.mu.Unlock()
	t, err := d.addTool(l, spec.Name, c, spec.Session)
	if err != nil {
		return Row{}, err
	}
	return t.live.snapshot(), nil
}

// CreateMany adds n Tools like spec, named NAME_0 to NAME_(n-1). Each Body ends in a comment of its own.
func (d *Daemon) CreateMany(spec Tool, n int) error {
	for i := range n {
		one := spec
		one.Name = fmt.Sprintf("%s_%d", spec.Name, i)
		one.Body = cmp.Or(spec.Body, `return "ok"`) + "\n// " + one.Name
		if _, err := d.Create(one); err != nil {
			return err
		}
	}
	return nil
}

// Edit saves a new version with the Body or Manifest of spec, where set, and returns the live row.
func (d *Daemon) Edit(spec Tool) (Row, error) {
	return d.change(spec, func(t *tool) error {
		d.addVersion(t, spec.over(t.current().content), "update", spec.Session)
		return nil
	})
}

// Restore saves a Tool's nth version again, and returns the live row. The first version is 1.
func (d *Daemon) Restore(name string, n int) (Row, error) {
	return d.change(Tool{Name: name}, func(t *tool) error {
		if n < 1 || n > len(t.versions) {
			return client.Errorf(client.CodeNotFound, "the Tool %q has the versions 1 to %d, and no %d", name, len(t.versions), n)
		}
		d.addVersion(t, t.versions[n-1].content, "restore", "")
		return nil
	})
}

// Retire takes a Tool out of use. Its row, which it returns, stays listed.
func (d *Daemon) Retire(name string) (Row, error) {
	return d.change(Tool{Name: name}, func(t *tool) error {
		t.state = client.StateRetired
		return nil
	})
}

// Verify makes a Tool Verified, which the stand-in never does by itself. It
// then turns Active at once if it may run, and otherwise when it is approved.
func (d *Daemon) Verify(name string) (Row, error) {
	return d.change(Tool{Name: name}, func(t *tool) error {
		t.state = client.StateVerified
		d.promote(t)
		return nil
	})
}

func (d *Daemon) change(which Tool, apply func(*tool) error) (Row, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	t, err := d.lookup(which.Name, which.meta())
	if err != nil {
		return Row{}, err
	}
	err = apply(t)
	return t.live.snapshot(), err
}
