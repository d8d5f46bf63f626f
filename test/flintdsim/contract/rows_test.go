package contract

import (
	"crypto/sha256"
	"encoding/hex"
	"testing"

	"github.com/flint-operator/flint-operator/client"
	"github.com/flint-operator/flint-operator/test/flintdsim"
)

func sha(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

func TestARowDescribesWhatAsks(t *testing.T) {
	d := anyDaemon(t)
	spec := d.spec(`return "ok"`, &client.Manifest{FS: "a/../<é&>/", Hosts: []string{"b.example.com", "a.example.com", "b.example.com"}})
	stored := "\n" + spec.Source + "\n"
	spec.Source = "\n\n" + spec.Source
	saved := d.create(spec, client.Meta{SessionID: "session-1"})

	row := d.row(spec.Name)
	equal(t, "id", row.ID, saved.Approval.ID)
	equal(t, "status", row.Status, client.ApprovalPending)
	equal(t, "requester", row.Requester, "session-1")
	equal(t, "manifestHash", row.ManifestHash, sha(`{"fs":"<é&>","hosts":["a.example.com","b.example.com"]}`))
	equal(t, "bodyDigest", row.BodyDigest, sha(stored))
	tool, err := d.ReadTool(d.ctx, spec.Name, client.ReadOptions{Source: true})
	d.check(err)
	equal(t, "source", tool.Source, stored)
}

func TestANewBodyOrManifestIsANewRow(t *testing.T) {
	d := anyDaemon(t)
	first := d.pending(`return "ok"`)
	d.approve(first.ID, "")

	second := d.edit(first.Tool)
	d.approve(second.ID, "")
	d.update(client.ToolSpec{Name: first.Tool, Manifest: &client.Manifest{Hosts: []string{"127.0.0.1", "api.example.com"}}})
	third := d.row(first.Tool)

	equal(t, "distinct ids", len(map[string]bool{first.ID: true, second.ID: true, third.ID: true}), 3)
	equal(t, "statuses", []client.ApprovalStatus{second.Status, third.Status}, []client.ApprovalStatus{"pending", "pending"})
	_, err := d.call(first.Tool, `{}`)
	wantCode(t, err, client.CodeAwaitingApproval)

	d.update(client.ToolSpec{Name: first.Tool, Manifest: &client.Manifest{}})
	equal(t, "rows with an emptied Manifest", d.listed(), nil)
	d.wantOK(first.Tool)
}

func TestExamplesAndSchemasAreOutsideTheKey(t *testing.T) {
	d := anyDaemon(t)
	row := d.pending(`return "ok"`)
	granted := d.approve(row.ID, "").Approval
	d.update(client.ToolSpec{
		Name:       row.Tool,
		Parameters: []byte(`{"type":"object","properties":{"other":{"type":"string"}}}`),
		Examples:   []client.ToolExample{{Args: []byte(`{"other":"x"}`), Expected: []byte(`"ok"`)}},
	})
	after := d.row(row.Tool)
	equal(t, "id", after.ID, granted.ID)
	equal(t, "status", after.Status, client.ApprovalApproved)
}

func TestTheListHoldsLiveRowsOldestFirst(t *testing.T) {
	d := anyDaemon(t)
	edited, denied, retired := d.pending(`return "ok"`), d.pending(`return "ok"`), d.pending(`return "ok"`)
	d.deny(denied.ID, "")
	_, err := d.RetireTool(d.ctx, retired.Tool, client.Meta{})
	d.check(err)
	newest := d.edit(edited.Tool)

	var ids []string
	for _, row := range d.listed() {
		ids = append(ids, row.ID)
	}
	equal(t, "listed ids", ids, []string{denied.ID, retired.ID, newest.ID})
}

func TestTwentyRowsAreKeptPerTool(t *testing.T) {
	d := anyDaemon(t)
	first := d.pending(`return "ok"`)
	var later []client.Approval
	for range 21 {
		later = append(later, d.edit(first.Tool))
	}
	_, err := d.Deny(d.ctx, first.ID, "")
	wantCode(t, err, client.CodeNotFound)
	equal(t, "the twentieth newest row", d.deny(later[1].ID, "").Status, client.ApprovalDenied)
}

func TestARestoreBringsBackTheOldRowAndItsStatus(t *testing.T) {
	d := anyDaemon(t)
	saved := d.create(d.spec(`return "ok"`, local), client.Meta{})
	restore := func() client.Approval {
		d.track(d.RestoreTool(d.ctx, saved.Name, string(saved.Version), client.Meta{}))
		return d.row(saved.Name)
	}
	d.approve(saved.Approval.ID, "the first version")
	d.edit(saved.Name)
	back := restore()
	equal(t, "id", back.ID, saved.Approval.ID)
	equal(t, "status", back.Status, client.ApprovalApproved)
	d.wantOK(saved.Name)

	d.edit(saved.Name)
	d.deny(saved.Approval.ID, "revoked while not live")
	equal(t, "status after a denial by id", restore().Status, client.ApprovalDenied)
}

func TestIDsAfterAnIndexIsRebuilt(t *testing.T) {
	d := standIn(t, flintdsim.Options{})
	approved := d.approve(d.pending(`return "ok"`).ID, "yes").Approval
	denied := d.deny(d.pending(`return "ok"`).ID, "no").Approval
	undecided := d.pending(`return "ok"`)

	wantAnew := func(old client.Approval) {
		t.Helper()
		row := d.row(old.Tool)
		if row.ID == old.ID || row.Status != client.ApprovalPending || row.Note != "" || flintdsim.KeyOf(row) != flintdsim.KeyOf(old) {
			t.Errorf("got %+v, want the key of %+v pending under a new id", row, old)
		}
		_, err := d.Deny(d.ctx, old.ID, "")
		wantCode(t, err, client.CodeNotFound)
	}
	d.sim.RebuildIndex(flintdsim.Corrupt)
	equal(t, "decided rows", d.listed()[:2], []client.Approval{approved, denied})
	wantAnew(undecided)

	d.sim.RebuildIndex(flintdsim.Deleted)
	wantAnew(approved)
	wantAnew(denied)
}

func TestTheProjectLibraryTakesNewToolsAndWinsAClash(t *testing.T) {
	d := standIn(t, flintdsim.Options{Project: true})
	spec := d.spec(`return "ok"`, local)
	equal(t, "default Library", d.create(spec, client.Meta{}).Library, client.LibraryProject)
	spec.Source += " of the user"
	d.create(spec, client.Meta{Library: client.LibraryUser})
	equal(t, "rows", len(d.listed()), 2)

	for asked, want := range map[string]string{"": client.LibraryProject, client.LibraryUser: client.LibraryUser} {
		tool, err := d.ReadTool(d.ctx, spec.Name, client.ReadOptions{Library: asked})
		d.check(err)
		equal(t, "the Library read", tool.Library, want)
	}
}
