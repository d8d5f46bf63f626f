package gitfile

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
)

// Saved says what Save did with one request.
type Saved struct {
	Path string
	// Change is "created", "updated" or "unchanged".
	Change string
	// Before and After are the file's decision on this version.
	Before, After v1alpha1.Decision
}

// Save puts each request at the top of its tool's file under path, which it makes if need be.
// A decision that the file already has on that version is kept, unless replace is set and
// the request has its own. If any request is refused, nothing is written.
func Save(path string, requests []*v1alpha1.ApprovalRequest, replace bool) ([]Saved, error) {
	if err := os.MkdirAll(path, 0o777); err != nil {
		return nil, err
	}
	dir := &folder{path: path, byPath: map[string]*draft{}, byTool: map[string]*section{}, byName: map[string]*section{}}
	err := Walk([]string{path + string(filepath.Separator)}, nil, dir.add)
	if err != nil {
		return nil, err
	}
	saved := make([]Saved, len(requests))
	for i, request := range requests {
		if saved[i], err = dir.put(request, replace); err != nil {
			return nil, err
		}
	}
	for _, file := range dir.byPath {
		if err := file.flush(); err != nil {
			return nil, err
		}
	}
	return saved, nil
}

// folder is the files of an export. A tool's is found by what it holds, since people move and rename files.
type folder struct {
	path           string
	byPath         map[string]*draft
	byTool, byName map[string]*section
}

// draft is a file as it will be written.
type draft struct {
	*File
	sections []*section
	changed  bool
}

// section is one tool's versions in a file, or one document of another kind.
type section struct {
	file     *draft
	versions []version
}

func (d *draft) newSection() *section {
	d.sections = append(d.sections, &section{file: d})
	return d.sections[len(d.sections)-1]
}

func (d *draft) flush() error {
	if !d.changed {
		return nil
	}
	d.Documents = nil
	for _, section := range d.sections {
		for _, version := range section.versions {
			d.Documents = append(d.Documents, version.Document)
		}
	}
	return d.save()
}

func (f *folder) add(read *File) error {
	file := &draft{File: read}
	f.byPath[file.Path] = file
	for _, document := range file.Documents {
		request := &v1alpha1.ApprovalRequest{}
		ours, fault := document.Decode(requestKind, request)
		if fault != nil {
			return fmt.Errorf("%w (nothing was written, since that file may hold a decision)", fault)
		}
		if !ours {
			file.newSection().versions = []version{{Document: document}}
			continue
		}
		key := ToolKey(request)
		tool := f.byTool[key]
		if tool == nil || tool.file != file {
			tool = file.newSection()
		}
		tool.versions = append(tool.versions, version{document, request})
		f.byTool[key], f.byName[nameKey(request)] = tool, tool
	}
	return nil
}

func (f *folder) put(request *v1alpha1.ApprovalRequest, replace bool) (Saved, error) {
	key, change := ToolKey(request), "updated"
	tool := cmp.Or(f.byName[nameKey(request)], f.byTool[key])
	if tool == nil {
		if filepath.Base(key) != key {
			return Saved{}, fmt.Errorf("%q cannot be the name of a file; export without --dir", key)
		}
		path := filepath.Join(f.path, key+".yaml")
		if f.byPath[path] == nil {
			f.byPath[path], change = &draft{File: &File{Path: path}}, "created"
		}
		tool = f.byPath[path].newSection()
		f.byTool[key] = tool
	}
	merged, before, err := merge(tool.versions, request, replace)
	if err != nil {
		return Saved{}, err
	}
	if slices.Equal(merged, tool.versions) {
		change = "unchanged"
	} else {
		tool.versions, tool.file.changed = merged, true
	}
	return Saved{Path: tool.file.Path, Change: change, Before: before, After: merged[0].request.Spec.Decision}, nil
}

func nameKey(request *v1alpha1.ApprovalRequest) string { return request.Namespace + "/" + request.Name }
