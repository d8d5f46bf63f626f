package client

// maxStrictDepth is the deepest node that OpenAI's strict mode takes. The root is 1.
const maxStrictDepth = 10

// isStrict reports whether OpenAI can hold a model to schema. When in doubt it
// says no: a wrong yes makes the provider refuse the whole request.
func isStrict(schema []byte) bool {
	root, _ := parseObject(schema)
	return root.text("type") == "object" && isStrictNode(schema, 1)
}

func isStrictNode(schema []byte, depth int) bool {
	node, ok := parseObject(schema)
	if !ok || depth > maxStrictDepth || hasType(node, "null") {
		return false
	}
	for _, m := range node {
		switch m.key {
		case "minLength", "maxLength", "title", "default", "examples":
			return false
		case "anyOf", "oneOf", "allOf", "not", "if", "$ref", "$defs", "definitions", "prefixItems", "patternProperties":
			// flintd stores none of these, but other servers of its API may.
			return false
		case "items":
			if !isStrictNode(m.value, depth+1) {
				return false
			}
		}
	}
	if !hasType(node, "object") && node.get("properties") == nil {
		return true
	}
	return string(node.get("additionalProperties")) == "false" && hasStrictProperties(node, depth)
}

func hasStrictProperties(node object, depth int) bool {
	names, _ := elements(node.get("required"))
	required := make(map[string]bool, len(names))
	for _, name := range names {
		required[textOf(name)] = true
	}
	properties, _ := parseObject(node.get("properties"))
	for _, property := range properties {
		if !required[property.key] || !isStrictNode(property.value, depth+1) {
			return false
		}
	}
	return true
}

func hasType(node object, want string) bool {
	types, _ := elements(node.get("type"))
	for _, kind := range types {
		if textOf(kind) == want {
			return true
		}
	}
	return node.text("type") == want
}
