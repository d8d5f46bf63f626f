package gitfile

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
)

// Fault is something wrong at one line of a file.
type Fault struct {
	Path    string
	Line    int
	Message string
	// Warning is true when the file can still be applied.
	Warning bool
}

func (f *Fault) Error() string {
	if f.Warning {
		return fmt.Sprintf("%s:%d: warning: %s", f.Path, f.Line, f.Message)
	}
	return fmt.Sprintf("%s:%d: %s", f.Path, f.Line, f.Message)
}

var listIndex = regexp.MustCompile(`\[(\d+)\]`)

// Fault points at a field, such as "spec.subject.code", or at its nearest parent that is there.
func (d Document) Fault(field, format string, args ...any) *Fault {
	node, line := d.tree(), 1
	if len(node.Content) > 0 {
		node = node.Content[0]
		line = node.Line
	}
	for step := range strings.SplitSeq(listIndex.ReplaceAllString(field, ".$1"), ".") {
		for i, child := range node.Content {
			if node.Kind == yamlv3.SequenceNode && strconv.Itoa(i) == step {
				node, line = child, child.Line
				break
			}
			if node.Kind == yamlv3.MappingNode && i%2 == 0 && child.Value == step {
				node, line = node.Content[i+1], child.Line
				break
			}
		}
	}
	return &Fault{Path: d.Path, Line: d.Line + line - 1, Message: fmt.Sprintf(format, args...)}
}

// tree is the document with its positions and comments. It is empty for invalid YAML.
func (d Document) tree() *yamlv3.Node {
	var root yamlv3.Node
	_ = yamlv3.Unmarshal([]byte(d.Text), &root)
	return &root
}
