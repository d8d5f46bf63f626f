package flintdsim

import (
	"encoding/json"

	"github.com/flint-operator/flint-operator/client"
)

const savedProperties = `"name":{"type":"string"},"description":{"type":"string"},` +
	`"parameters_json":{"type":"string"},"result_json":{"type":"string"},"manifest_json":{"type":"string"},` +
	`"execute_source":{"type":"string"},"examples":{"type":"array","items":{"type":"object"}}`

var metaTools = []client.Tool{
	metaTool("tool_create", "Save a new Tool. execute_source is the inside of async function execute(args, ctx).",
		savedProperties, "name", "description", "parameters_json", "execute_source", "examples"),
	metaTool("tool_update", "Change a Tool, or restore one of its versions.",
		savedProperties+`,"restore_version":{"type":"string"}`, "name"),
	metaTool("tool_read", "Read a Tool.",
		`"name":{"type":"string"},"include_source":{"type":"boolean"},"include_examples":{"type":"boolean"}`, "name"),
	metaTool("tool_find", "Search for a Tool.",
		`"query":{"type":"string"},"limit":{"type":"integer","minimum":1,"maximum":20}`, "query"),
	metaTool("tool_run", "Call a Tool by name.", `"name":{"type":"string"},"args":{"type":"object"}`, "name"),
	metaTool("tool_retire", "Take a Tool out of use.", `"name":{"type":"string"}`, "name"),
	metaTool("tool_history", "List the versions of a Tool.", `"name":{"type":"string"}`, "name"),
}

func metaTool(name, description, properties string, required ...string) client.Tool {
	parameters := `{"type":"object","properties":{` + properties + `},"required":` + string(encode(required)) + `}`
	return client.Tool{Name: name, Description: description, Parameters: json.RawMessage(parameters)}
}

// dispatch answers POST /call.
func (d *Daemon) dispatch(call client.CallRequest) (client.CallResult, error) {
	switch call.Name {
	case "":
		return client.CallResult{}, invalidArguments("a call needs the name of a Tool")
	case "tool_create":
		return callMeta(call, d.create)
	case "tool_update":
		return callMeta(call, d.update)
	case "tool_read":
		return callMeta(call, d.read)
	case "tool_find":
		return callMeta(call, d.find)
	case "tool_retire":
		return callMeta(call, d.retire)
	case "tool_history":
		return callMeta(call, d.history)
	case "tool_run":
		var inner client.CallRequest
		if err := decode(call.Args, &inner); err != nil {
			return client.CallResult{}, err
		}
		call.Name, call.Args = inner.Name, inner.Args
	}
	return d.call(d.life, call, nil)
}

func callMeta[Args, Result any](call client.CallRequest, run func(Args, client.Meta) (Result, error)) (client.CallResult, error) {
	var args Args
	if err := decode(call.Args, &args); err != nil {
		return client.CallResult{}, err
	}
	result, err := run(args, call.Meta)
	if err != nil {
		return client.CallResult{}, err
	}
	return client.CallResult{Result: encode(result)}, nil
}
