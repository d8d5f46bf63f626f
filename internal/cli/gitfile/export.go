package gitfile

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	"github.com/flint-operator/flint-operator/internal/approval"
)

// New returns the request for subject as it belongs in Git: no votes, no status.
func New(namespace string, subject v1alpha1.Subject) *v1alpha1.ApprovalRequest {
	request := approval.NewRequest(namespace, subject)
	request.Labels = nil // the manager deletes undecided requests that carry its label
	return request
}

// ToolKey is the same for all versions of one tool, and differs between tools.
// It is also the name of the tool's file.
func ToolKey(request *v1alpha1.ApprovalRequest) string {
	subject := request.Spec.Subject
	key := "binding." + subject.ToolBinding
	if subject.ToolBinding == "" {
		key = subject.Daemon + "." + subject.Library + "." + subject.Tool
	}
	if request.Namespace != "" {
		key = request.Namespace + "." + key
	}
	return key
}

// Dir is a folder with one file for each tool.
type Dir struct {
	path string
	// A tool's file is found by what it holds, since people move and rename files.
	byPath, byTool, byName map[string]*File
}

// OpenDir reads the folder at path, which it makes if need be.
func OpenDir(path string) (*Dir, error) {
	if err := os.MkdirAll(path, 0o777); err != nil {
		return nil, err
	}
	dir := &Dir{path: path, byPath: map[string]*File{}, byTool: map[string]*File{}, byName: map[string]*File{}}
	return dir, Walk([]string{path + string(filepath.Separator)}, nil, func(file *File) error {
		dir.byPath[file.Path] = file
		for _, document := range file.Documents {
			var request v1alpha1.ApprovalRequest
			ours, fault := document.Decode(requestKind, &request)
			if fault != nil {
				return fmt.Errorf("%w (nothing was written, since that file may hold a decision)", fault)
			}
			if ours {
				dir.byName[request.Namespace+"/"+request.Name] = file
				dir.byTool[ToolKey(&request)] = file
			}
		}
		return nil
	})
}

// Saved says what Save did.
type Saved struct {
	Path string
	// Change is "created", "updated" or "unchanged".
	Change string
	// Before and After are the file's decision on this version.
	Before, After v1alpha1.Decision
}

// Save puts request at the top of its tool's file. A decision that the file already
// has on this version is kept, unless replace is set and request has its own.
//
// Earlier versions that were decided stay below it, since pruning one would end a
// denial or stop a running binding. They lose their code, which is what makes Git
// show the new code as a change to the old.
func (d *Dir) Save(request *v1alpha1.ApprovalRequest, replace bool) (Saved, error) {
	key, name := ToolKey(request), request.Namespace+"/"+request.Name
	path := filepath.Join(d.path, key+".yaml")
	file, change := cmp.Or(d.byName[name], d.byTool[key], d.byPath[path]), "updated"
	if file == nil {
		if filepath.Base(key) != key {
			return Saved{}, fmt.Errorf("%q cannot be the name of a file; export without --dir", key)
		}
		file, change = &File{Path: path}, "created"
	}
	documents, saved, err := merge(file.Documents, request, replace)
	if err != nil {
		return Saved{}, err
	}
	saved.Path, saved.Change = file.Path, change
	if slices.Equal(documents, file.Documents) {
		saved.Change = "unchanged"
		return saved, nil
	}
	file.Documents, d.byName[name], d.byTool[key] = documents, file, file
	return saved, file.save()
}

func merge(documents []Document, request *v1alpha1.ApprovalRequest, replace bool) ([]Document, Saved, error) {
	var (
		merged []Document
		saved  = Saved{After: request.Spec.Decision}
		top    = -1
	)
	text, err := Marshal(request)
	if err != nil {
		return nil, saved, err
	}
	current := Document{Text: text}
	for _, document := range documents {
		var old v1alpha1.ApprovalRequest
		if ours, _ := document.Decode(requestKind, &old); !ours || ToolKey(&old) != ToolKey(request) {
			merged = append(merged, document)
			continue
		}
		if top < 0 {
			top = len(merged)
		}
		next := old.DeepCopy()
		switch {
		case old.Name == request.Name && !approval.SameSubject(old.Spec.Subject, request.Spec.Subject):
			// The file was edited by hand, and its decision must not pass to the cluster's subject.
			err = document.Fault("spec.subject", "this is another subject than the cluster's %s; delete this document, and review that one anew", old.Name)
		case old.Name == request.Name:
			update(&next.Spec, request.Spec, replace)
			if next.Spec.Decision == v1alpha1.Denied {
				Deny(next)
			}
			saved.Before, saved.After = old.Spec.Decision, next.Spec.Decision
			current, err = rewrite(document, &old, next)
		case old.Spec.Decision != "":
			next.Spec.Subject.Code = ""
			document, err = rewrite(document, &old, next)
			merged = append(merged, document)
		}
		if err != nil {
			return nil, saved, err
		}
	}
	if top < 0 {
		top = len(merged)
	}
	return slices.Insert(merged, top, current), saved, nil
}

func update(spec *v1alpha1.ApprovalRequestSpec, with v1alpha1.ApprovalRequestSpec, replace bool) {
	with.Subject.Code = cmp.Or(with.Subject.Code, spec.Subject.Code)
	spec.Subject = with.Subject
	if with.Decision == "" || spec.Decision != "" && !replace {
		return
	}
	if spec.Decision != "" && spec.Decision != with.Decision {
		spec.Note, spec.ExpiresAt = "", nil // they explained the other decision
	}
	spec.Decision, spec.Note, spec.ExpiresAt = with.Decision, cmp.Or(with.Note, spec.Note), cmp.Or(with.ExpiresAt, spec.ExpiresAt)
}

// rewrite leaves a document alone if it already says next. Otherwise its comments move to its top.
func rewrite(document Document, old, next *v1alpha1.ApprovalRequest) (Document, error) {
	if equality.Semantic.DeepEqual(old, next) && hiddenAt(document.Text) < 0 {
		return document, nil
	}
	text, err := Marshal(next)
	return Document{Text: comments(document.tree()) + text}, err
}
