package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
)

// toolCall is a model's call, under the name that the model used.
type toolCall struct {
	id, name string
	args     []byte
}

func callIn(block object, nameKey, argsKey string) toolCall {
	args := block.get(argsKey)
	if isString(args) {
		args = bytes.TrimSpace(unquote(args))
	}
	if isNull(args) {
		args = []byte("{}")
	}
	return toolCall{name: block.text(nameKey), args: args}
}

// CallFrom runs the tool call in block and returns the provider's result block.
// block is JSON as a [json.RawMessage], []byte or string, or any value that
// marshals to it, such as an SDK's own type.
//
// A refusal, or arguments that are not JSON, are for the model to read: they come
// back in the provider's error slot, with a nil error. The error is for the
// caller: an unknown format, a block that is no tool call, or [CodeTransportFailed].
func (c *Client) CallFrom(ctx context.Context, format Format, block any, meta Meta) (json.RawMessage, error) {
	d, err := format.dialect()
	if err != nil {
		return nil, err
	}
	call, err := d.readCall(block)
	if err != nil {
		return nil, Errorf(CodeInvalidArguments, "the block is no %s tool call: %v", string(format), err)
	}
	result, err := c.Call(ctx, ImportName(call.name), call.args, meta)
	switch {
	case errors.Is(err, CodeTransportFailed):
		return nil, err
	case err != nil:
		return d.answer(call, refusalJSON(err), true)
	}
	return d.answer(call, result.Result, false)
}

func (d *dialect) readCall(block any) (toolCall, error) {
	if text, ok := block.(string); ok {
		block = []byte(text)
	}
	raw, err := rawJSON(block)
	if err != nil {
		return toolCall{}, err
	}
	members, ok := parseObject(raw)
	if !ok {
		return toolCall{}, errors.New("it is no JSON object")
	}
	// Calls that the provider runs itself have a name and an id too.
	if kind := members.text("type"); d.callType != "" && kind != "" && kind != d.callType {
		return toolCall{}, errors.New(`its "type" is not "` + d.callType + `"`)
	}
	call := d.read(members)
	if call.name == "" {
		return toolCall{}, errors.New("it names no tool")
	}
	if d.idKey != "" {
		if call.id = members.text(d.idKey); call.id == "" {
			return toolCall{}, errors.New(`it has no "` + d.idKey + `"`)
		}
	}
	return call, nil
}

// refusalJSON is what a model is told about err.
func refusalJSON(err error) []byte {
	refusal, ok := errors.AsType[*Error](err)
	if !ok {
		refusal = &Error{Code: CodeInternalError, Message: err.Error()}
	}
	fields := object{{"code", quote(string(refusal.Code))}, {"message", quote(refusal.Message)}}
	return object{{"error", fields.encode()}}.encode()
}
