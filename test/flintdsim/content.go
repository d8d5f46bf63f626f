package flintdsim

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/flint-operator/flint-operator/client"
)

const (
	maxSource       = 256 << 10
	maxDescription  = 1000
	maxManifestList = 20
	maxManifestPath = 200
)

// content is what an author writes, checked and in its stored form.
type content struct {
	description        string
	parameters, result schema
	body               *body
	examples           []client.ToolExample
	manifest           client.Manifest
}

// saveArgs are the arguments of tool_create and tool_update.
type saveArgs struct {
	Name           string               `json:"name"`
	Description    *string              `json:"description"`
	Parameters     json.RawMessage      `json:"parameters_json"`
	Result         json.RawMessage      `json:"result_json"`
	Source         *string              `json:"execute_source"`
	Examples       []client.ToolExample `json:"examples"`
	Manifest       json.RawMessage      `json:"manifest_json"`
	RestoreVersion string               `json:"restore_version"`
}

// with returns c with the given arguments in place, if that makes a whole Tool.
func (c content) with(args saveArgs) (content, error) {
	var err error
	if args.Description != nil {
		c.description = *args.Description
	}
	if n := utf8.RuneCountInString(c.description); n == 0 || n > maxDescription {
		return c, client.Errorf(client.CodeInvalidDescription, "a description has 1 to %d characters; this one has %d", maxDescription, n)
	}
	if args.Parameters != nil || c.parameters.text == nil {
		if c.parameters, err = parseSchema("parameters_json", args.Parameters); err != nil {
			return c, err
		}
	}
	if args.Result != nil {
		if c.result, err = parseSchema("result_json", args.Result); err != nil {
			return c, err
		}
	}
	if args.Source != nil {
		c.body = newBody(*args.Source)
	}
	if c.body == nil || args.Source != nil && len(*args.Source) > maxSource {
		return c, client.Errorf(client.CodeInvalidSource, "execute_source is required, and is at most %d bytes", maxSource)
	}
	if _, err := c.body.program(); err != nil {
		return c, err
	}
	if args.Examples != nil {
		c.examples = args.Examples
		for i, example := range c.examples {
			if example.Args == nil || example.Expected == nil {
				return c, client.Errorf(client.CodeInvalidExamples, "Example %d needs both args and expected", i+1)
			}
		}
	}
	if len(c.examples) == 0 {
		return c, client.Errorf(client.CodeInvalidExamples, "a Tool needs at least one Example")
	}
	if args.Manifest != nil {
		c.manifest, err = parseManifest(args.Manifest)
	}
	return c, err
}

// schema is a JSON Schema. The zero value accepts everything.
type schema struct {
	text     json.RawMessage
	resolved *jsonschema.Resolved
}

// parseSchema reads a schema, or a string that holds one.
func parseSchema(field string, text json.RawMessage) (schema, error) {
	var inner string
	if json.Unmarshal(text, &inner) == nil {
		text = json.RawMessage(inner)
	}
	var parsed jsonschema.Schema
	var resolved *jsonschema.Resolved
	err := json.Unmarshal(text, &parsed)
	if err == nil {
		resolved, err = parsed.Resolve(nil)
	}
	if err != nil {
		return schema{}, client.Errorf(client.CodeInvalidSchema, "%s is not a JSON Schema: %v", field, err)
	}
	return schema{text: text, resolved: resolved}, nil
}

func (s schema) check(text json.RawMessage) error {
	if s.resolved == nil {
		return nil
	}
	var value any
	if err := json.Unmarshal(text, &value); err != nil {
		return err
	}
	return s.resolved.Validate(value)
}

var exactHost = regexp.MustCompile(`^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$`)

func parseManifest(text json.RawMessage) (client.Manifest, error) {
	refuse := func(format string, args ...any) (client.Manifest, error) {
		return client.Manifest{}, client.Errorf(client.CodeInvalidManifest, format, args...)
	}
	var inner string
	if json.Unmarshal(text, &inner) != nil {
		return refuse("manifest_json must be a string that holds JSON")
	}
	var m client.Manifest
	decoder := json.NewDecoder(strings.NewReader(inner))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&m); err != nil {
		return refuse("manifest_json is not a Manifest: %v", err)
	}
	m = m.Canonical()
	if m.FS != "" && (!filepath.IsLocal(m.FS) || utf8.RuneCountInString(m.FS) > maxManifestPath) {
		return refuse("fs must be a relative directory of at most %d characters, not %q", maxManifestPath, m.FS)
	}
	if len(m.Hosts) > maxManifestList || len(m.Connections) > maxManifestList {
		return refuse("hosts and connections hold at most %d names each", maxManifestList)
	}
	for _, host := range m.Hosts {
		if !exactHost.MatchString(host) {
			return refuse("%q is not an exact host name; leave out any scheme, port or wildcard", host)
		}
	}
	return m, nil
}

func summary(m client.Manifest) string {
	var wants []string
	if len(m.Hosts) > 0 {
		wants = append(wants, "reach "+strings.Join(m.Hosts, ", "))
	}
	if len(m.Connections) > 0 {
		wants = append(wants, "use the Connections "+strings.Join(m.Connections, ", "))
	}
	if m.FS != "" {
		wants = append(wants, "read and write "+m.FS)
	}
	if m.Exec {
		wants = append(wants, "run programs")
	}
	return strings.Join(wants, "; ")
}

func tier(m client.Manifest) client.Tier {
	if m.Exec {
		return client.TierContainer
	}
	return client.TierQuickJS
}
