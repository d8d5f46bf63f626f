package flintdsim

import (
	"slices"

	"github.com/flint-operator/flint-operator/client"
)

type nameArgs struct {
	Name string `json:"name"`
}

// turnAt finds a Tool and waits for a turn in its Library. d.mu must not be held.
func (d *Daemon) turnAt(name string, meta client.Meta) (t *tool, done func(), err error) {
	d.mu.Lock()
	t, err = d.lookup(name, meta)
	d.mu.Unlock()
	if err != nil {
		return nil, nil, err
	}
	return t, d.takeTurn(t.library), nil
}

func (d *Daemon) create(args saveArgs, meta client.Meta) (client.SavedTool, error) {
	l, err := d.libraryFor(meta)
	if err != nil {
		return client.SavedTool{}, err
	}
	defer d.takeTurn(l)()
	d.mu.Lock()
	err = l.checkFree(args.Name)
	d.mu.Unlock()
	if err != nil {
		return client.SavedTool{}, err
	}
	c, err := d.vet(content{}, args, meta)
	if err != nil {
		return client.SavedTool{}, err
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	t, err := d.addTool(l, args.Name, c, meta.SessionID)
	if err != nil {
		return client.SavedTool{}, err
	}
	return t.saved(), nil
}

func (d *Daemon) update(args saveArgs, meta client.Meta) (client.SavedTool, error) {
	t, done, err := d.turnAt(args.Name, meta)
	if err != nil {
		return client.SavedTool{}, err
	}
	defer done()
	d.mu.Lock()
	versions := t.versions
	d.mu.Unlock()

	c, operation := versions[len(versions)-1].content, "update"
	if args.RestoreVersion == "" {
		c, err = d.vet(c, args, meta)
	} else {
		var at int
		at, err = findVersion(args.Name, versions, args.RestoreVersion)
		c, operation = versions[at].content, "restore"
	}
	if err != nil {
		return client.SavedTool{}, err
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	d.addVersion(t, c, operation, meta.SessionID)
	return t.saved(), nil
}

// vet applies an author's arguments to c. The Examples of a Tool with a Manifest wait for its grant.
func (d *Daemon) vet(c content, args saveArgs, meta client.Meta) (content, error) {
	c, err := c.with(args)
	if err != nil || !c.manifest.IsEmpty() {
		return c, err
	}
	return c, d.runExamples(args.Name, c, meta)
}

func findVersion(name string, versions []version, id string) (int, error) {
	at := slices.IndexFunc(versions, func(v version) bool { return v.id == id })
	if at < 0 {
		return 0, client.Errorf(client.CodeNotFound, "the Tool %q has no version %q; tool_history lists them", name, id)
	}
	return at, nil
}

func (d *Daemon) retire(args nameArgs, meta client.Meta) (client.SavedTool, error) {
	t, done, err := d.turnAt(args.Name, meta)
	if err != nil {
		return client.SavedTool{}, err
	}
	defer done()
	d.mu.Lock()
	defer d.mu.Unlock()
	t.state = client.StateRetired
	return t.saved(), nil
}

func (t *tool) saved() client.SavedTool {
	current := t.current()
	saved := client.SavedTool{
		Name:     t.name,
		State:    t.state,
		Version:  client.NullString(current.id),
		Tier:     tier(current.manifest),
		Examples: encode(len(current.examples)),
		Library:  t.library.name,
		Approval: t.approval(),
	}
	if !t.granted() {
		saved.Deferred = encode("the Examples run when the Manifest is approved")
	}
	return saved
}
