package flintdsim

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync"

	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"

	"github.com/flint-operator/flint-operator/client"
)

const maxStackDepth = 2000

// body is a Tool's JavaScript.
type body struct {
	source, digest string
	// program compiles at first use, so that adding thousands of Tools is quick.
	program func() (*goja.Program, error)
}

func newBody(text string) *body {
	source := "\n" + strings.Trim(text, "\n") + "\n"
	return &body{source: source, digest: client.BodyDigest(source), program: sync.OnceValues(func() (*goja.Program, error) {
		var program *goja.Program
		// A source map comment would have the parser read a file of the Body's choice.
		tree, err := goja.Parse("execute_source", "(async function execute(args, ctx) {"+source+"})", parser.WithDisableSourceMaps)
		if err == nil {
			program, err = goja.CompileAST(tree, true)
		}
		if err != nil {
			return nil, client.Errorf(client.CodeInvalidSource, "%v", err)
		}
		return program, nil
	})}
}

// capabilities are a Body's only ways out. Values cross as JSON text.
type capabilities struct {
	fetch    func(url, init string) (string, error)
	callTool func(name, args string) (string, error)
}

// harness calls a Body. Its promise holds the result as JSON, or undefined if there is no such text.
var harness = goja.MustCompile("harness", `(execute, args, fetch, callTool) => {
	const missing = (name) => () => { throw new Error("the stand-in for flintd has no " + name) };
	const ctx = {
		fetch: async (url, init) => JSON.parse(fetch(String(url), JSON.stringify(init ?? {}))),
		callTool: async (name, args) => JSON.parse(callTool(name, JSON.stringify(args ?? {}))),
		fs: { read: missing("ctx.fs"), write: missing("ctx.fs"), list: missing("ctx.fs") },
		exec: missing("ctx.exec"),
	};
	return (async () => {
		let result;
		try { result = await execute(JSON.parse(args), ctx) } catch (thrown) { throw String(thrown) }
		try { return JSON.stringify(result ?? null) } catch { return undefined }
	})();
}`, true)

// execute runs the Body in a fresh interpreter until it answers or ctx ends.
func (b *body) execute(ctx context.Context, args json.RawMessage, can capabilities) (json.RawMessage, error) {
	program, err := b.program()
	if err != nil {
		return nil, client.Errorf(client.CodeCallFailed, "%v", err)
	}
	vm := goja.New()
	vm.SetMaxCallStackSize(maxStackDepth)
	defer context.AfterFunc(ctx, func() { vm.Interrupt(ctx.Err()) })()

	failure := client.CodeCallFailed
	callTool := func(name, args string) (string, error) {
		result, err := can.callTool(name, args)
		if errors.Is(err, client.CodeRecursiveCall) {
			failure = client.CodeRecursiveCall
		}
		return result, err
	}
	promise, err := start(vm, program, string(args), can.fetch, callTool)
	switch {
	// There are no timers, so a promise that is pending now will stay so.
	case ctx.Err() != nil, err == nil && promise.State() == goja.PromiseStatePending:
		return nil, client.Errorf(client.CodeTimeout, "the Body did not finish in time")
	case err != nil:
		return nil, client.Errorf(failure, "the Body failed: %.500s", err)
	case promise.State() == goja.PromiseStateRejected:
		return nil, client.Errorf(failure, "the Body threw %v", promise.Result().Export())
	}
	result, _ := promise.Result().Export().(string)
	if !json.Valid([]byte(result)) {
		return nil, client.Errorf(client.CodeUnserializableResult, "the Body's result cannot be written as JSON")
	}
	return json.RawMessage(result), nil
}

func start(vm *goja.Runtime, program *goja.Program, args string, fetch, callTool func(string, string) (string, error)) (*goja.Promise, error) {
	wrapper, err := vm.RunProgram(harness)
	if err != nil {
		return nil, err
	}
	execute, err := vm.RunProgram(program)
	if err != nil {
		return nil, err
	}
	call, _ := goja.AssertFunction(wrapper)
	promise, err := call(goja.Undefined(), execute, vm.ToValue(args), vm.ToValue(fetch), vm.ToValue(callTool))
	if err != nil {
		return nil, err
	}
	return promise.Export().(*goja.Promise), nil
}
