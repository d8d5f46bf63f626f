package gitfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	strictjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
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

// Document is one YAML document of a file.
type Document struct {
	Path string
	// Line is where Text starts in the file, counted from 1.
	Line int
	Text string
}

var (
	lineNumber   = regexp.MustCompile(`(?s)line (\d+): (.*)`)
	quotedField  = regexp.MustCompile(`"(.*)"`)
	embeddedType = regexp.MustCompile(`\b[A-Z]\w*\.`)
	listIndex    = regexp.MustCompile(`\[(\d+)\]`)
)

// Decode fills object and returns true if the document is of that kind of this API.
// Documents of other kinds are passed over.
func (d Document) Decode(kind string, object any) (bool, *Fault) {
	data, err := yaml.YAMLToJSONStrict([]byte(d.Text))
	if err != nil {
		line, message := 1, strings.TrimPrefix(err.Error(), "yaml: ")
		if match := lineNumber.FindStringSubmatch(message); match != nil {
			line, _ = strconv.Atoi(match[1])
			message = match[2]
		}
		return false, &Fault{Path: d.Path, Line: d.Line + line - 1, Message: "not valid YAML: " + message}
	}
	if ours, fault := d.isKind(kind, data); !ours {
		return false, fault
	}
	unknown, err := strictjson.UnmarshalStrict(data, object)
	if mismatch := (*json.UnmarshalTypeError)(nil); errors.As(err, &mismatch) {
		field := embeddedType.ReplaceAllString(mismatch.Field, "")
		return false, d.Fault(field, "%s is %s, but must be %s", field, yamlType(mismatch.Value), yamlType(mismatch.Type.Kind().String()))
	}
	if err != nil {
		return false, d.Fault("spec", "%v", err)
	}
	if len(unknown) > 0 {
		field := strings.Trim(quotedField.FindString(unknown[0].Error()), `"`)
		return false, d.Fault(field, "%v; check its spelling and indentation", unknown[0])
	}
	return true, nil
}

// yamlType words a JSON or Go type for someone who writes YAML.
func yamlType(name string) string {
	switch name {
	case "string":
		return "a string"
	case "bool":
		return "true or false"
	case "array", "slice":
		return "a list"
	case "object", "struct", "map":
		return "a mapping"
	}
	return "a number"
}

// isKind refuses what looks meant for this API but would go unchecked.
func (d Document) isKind(kind string, data []byte) (bool, *Fault) {
	var head struct {
		metav1.TypeMeta
		Items []metav1.TypeMeta `json:"items"`
	}
	// Other files of a repository, such as a JSON patch, need not be objects.
	_ = json.Unmarshal(data, &head)
	for _, item := range head.Items {
		if item.Kind == kind {
			return false, d.Fault("items", "this list holds a %s; write each as its own document, with --- between them", kind)
		}
	}
	switch head.Kind {
	case kind:
		if want := v1alpha1.GroupVersion.String(); head.APIVersion != want {
			return false, d.Fault("apiVersion", "apiVersion is %q, but must be %s", head.APIVersion, want)
		}
		return true, nil
	case "ApprovalRequest", "ApprovalPolicy", "FlintDaemon", "ToolBinding":
	default:
		if strings.HasPrefix(head.APIVersion, v1alpha1.Group+"/") {
			return false, d.Fault("kind", "%s has no kind %q; did you mean %s?", v1alpha1.Group, head.Kind, kind)
		}
	}
	return false, nil
}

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

func comments(node *yamlv3.Node) string {
	var all strings.Builder
	for _, comment := range []string{node.HeadComment, node.LineComment, node.FootComment} {
		if comment != "" {
			all.WriteString(comment + "\n")
		}
	}
	for _, child := range node.Content {
		all.WriteString(comments(child))
	}
	return all.String()
}
