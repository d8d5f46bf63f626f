package envelope

// This file is the only place that knows the envelope's member names. They are
// this project's own, and untested against a real Flow host.

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Version is the protocol version that describe reports.
const Version = 1

// The methods.
const (
	MethodDescribe = "describe"
	MethodCall     = "call"
	MethodReply    = "reply"
	MethodCancel   = "cancel"
)

// The JSON-RPC error codes that a tool process uses.
const (
	CodeParse          = -32700
	CodeInvalidRequest = -32600
	CodeMethodNotFound = -32601
)

// Description is the result of describe.
type Description struct {
	Version int    `json:"version"`
	Tools   []Tool `json:"tools"`
}

// Tool is one declaration that a process serves. The schemas are JSON Schema 2020-12.
type Tool struct {
	Identity    string         `json:"identity"`
	Fingerprint string         `json:"fingerprint"`
	Description string         `json:"description,omitzero"`
	Parameters  jsontext.Value `json:"parameters,omitzero"`
	Result      jsontext.Value `json:"result,omitzero"`
	Error       jsontext.Value `json:"error,omitzero"`
}

// Kind says how a call ended.
type Kind string

// The outcomes of a call.
const (
	Ok       Kind = "Ok"       // it succeeded
	Failed   Kind = "Failed"   // it happened, and failed with the declared error
	NotRun   Kind = "NotRun"   // it certainly did not happen
	Unknown  Kind = "Unknown"  // it may have happened
	BadReply Kind = "BadReply" // the reply was unreadable; only a host says so
)

// Message is any line of the protocol. Its slices point into the parsed line,
// and are nil for members that were absent.
type Message struct {
	// RPC is false for a line that does not claim to be JSON-RPC 2.0, such as a log.
	RPC    bool
	Method []byte

	// A request or its response.
	ID, Result, Error jsontext.Value

	// The params of call, reply and cancel.
	Run, Call, Tool []byte
	Args, Schema    jsontext.Value
	Kind            Kind
	Payload         jsontext.Value
}

// Parser reads messages. It is not safe for concurrent use.
type Parser struct {
	src bytes.Buffer
	dec jsontext.Decoder
	msg Message
}

var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// Parse checks all of line and returns its members, valid until the next call.
// With an error it still returns the ids that it could find, so that the fault
// can be charged to one call.
func (p *Parser) Parse(line []byte) (*Message, error) {
	err := p.parse(line)
	if err != nil {
		_ = p.parse(Outline(line), lenient...)
	}
	return &p.msg, err
}

// Forget lets go of the last line, so that an idle Parser does not keep a large
// buffer alive. It ends the last Message's life.
func (p *Parser) Forget() {
	p.src, p.msg = bytes.Buffer{}, Message{}
	p.dec.Reset(&p.src)
}

func (p *Parser) parse(line []byte, opts ...jsontext.Options) error {
	// A Decoder reads a bytes.Buffer in place.
	p.src, p.msg = *bytes.NewBuffer(line), Message{}
	p.dec.Reset(&p.src, opts...)
	if err := p.object("a message", p.member); err != nil {
		return err
	}
	if len(bytes.TrimLeft(p.dec.UnreadBuffer(), " \t\r\n")) > 0 {
		return errors.New("there is more after the message; write one message per line")
	}
	return nil
}

func (p *Parser) member(name []byte) (err error) {
	m := &p.msg
	switch string(name) {
	case "jsonrpc":
		var version []byte
		version, err = p.text(name)
		m.RPC = string(version) == "2.0"
	case "method":
		m.Method, err = p.text(name)
	case "id":
		m.ID, err = p.dec.ReadValue()
	case "result":
		m.Result, err = p.dec.ReadValue()
	case "error":
		m.Error, err = p.dec.ReadValue()
	case "params":
		if p.dec.PeekKind() != '{' {
			return p.dec.SkipValue()
		}
		err = p.object("params", p.param)
	default:
		err = p.dec.SkipValue()
	}
	return err
}

func (p *Parser) param(name []byte) (err error) {
	m := &p.msg
	switch string(name) {
	case "run":
		m.Run, err = p.text(name)
	case "call":
		m.Call, err = p.text(name)
	case "tool":
		m.Tool, err = p.text(name)
	case "args":
		m.Args, err = p.dec.ReadValue()
	case "schema":
		m.Schema, err = p.dec.ReadValue()
	case "outcome":
		if p.dec.PeekKind() != '{' {
			return p.dec.SkipValue()
		}
		err = p.object("the outcome", p.outcome)
	default:
		err = p.dec.SkipValue()
	}
	return err
}

func (p *Parser) outcome(name []byte) (err error) {
	for _, kind := range [...]Kind{Ok, Failed, NotRun, Unknown} {
		if string(name) == string(kind) && p.msg.Kind == "" {
			p.msg.Kind = kind
			p.msg.Payload, err = p.dec.ReadValue()
			return err
		}
	}
	return fmt.Errorf("the outcome has the member %.40q; it must have just one of Ok, Failed, NotRun and Unknown", name)
}

func (p *Parser) object(what string, member func(name []byte) error) error {
	if open, err := p.dec.ReadToken(); err != nil {
		return err
	} else if open.Kind() != '{' {
		return fmt.Errorf("%s must be a JSON object", what)
	}
	for p.dec.PeekKind() != '}' {
		name, err := p.text(nil)
		if err != nil {
			return err
		}
		if err := member(name); err != nil {
			return err
		}
	}
	_, err := p.dec.ReadToken()
	return err
}

func (p *Parser) text(name []byte) ([]byte, error) {
	raw, err := p.dec.ReadValue()
	if err != nil {
		return nil, err
	}
	if raw.Kind() != '"' {
		return nil, fmt.Errorf("%q must be a string", name)
	}
	return Unquote(raw), nil
}

// Unquote returns the text of a valid JSON string, in place if it has no escapes.
func Unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	text, _ := jsontext.AppendUnquote(make([]byte, 0, len(quoted)), quoted)
	return text
}

// AppendQuote appends text as a JSON string, with U+FFFD for invalid UTF-8.
func AppendQuote[T ~string | ~[]byte](dst []byte, text T) []byte {
	dst, _ = jsontext.AppendQuote(dst, text)
	return dst
}

// AppendValue checks raw JSON and appends it on one line, with its strings and
// numbers exactly as they were written.
func AppendValue(dst, raw []byte) ([]byte, error) {
	if bytes.IndexByte(raw, '\n') < 0 && bytes.IndexByte(raw, '\r') < 0 && jsontext.Value(raw).IsValid() {
		return append(dst, raw...), nil
	}
	return jsontext.AppendFormat(dst, raw, jsontext.PreserveRawStrings(true))
}

// AppendDescribe appends a describe request.
func AppendDescribe(dst []byte, id uint64) []byte {
	return fmt.Appendf(dst, `{"jsonrpc":"2.0","id":%d,"method":"describe"}`, id)
}

// AppendResult appends the response to the request with that id.
func AppendResult(dst []byte, id, result jsontext.Value) []byte {
	return fmt.Appendf(dst, `{"jsonrpc":"2.0","id":%s,"result":%s}`, id, result)
}

// AppendError appends an error response. An empty id is written as null.
func AppendError(dst []byte, id jsontext.Value, code int, message string) []byte {
	if !id.IsValid() {
		id = jsontext.Value("null")
	}
	return fmt.Appendf(dst, `{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%s}}`, id, code, AppendQuote(nil, message))
}

// ErrorText returns the message of an error response.
func (m *Message) ErrorText() string {
	var e struct {
		Message string `json:"message"`
	}
	if json.Unmarshal(m.Error, &e) != nil || e.Message == "" {
		return string(m.Error)
	}
	return e.Message
}

// AppendCall appends a call. Empty args stand for {}, and schema may be empty.
// It fails if either is not one JSON value.
func AppendCall(dst []byte, run, call, tool string, args, schema []byte) (_ []byte, err error) {
	dst = appendIDs(dst, MethodCall, run, call)
	dst = AppendQuote(append(dst, `,"tool":`...), tool)
	if len(args) == 0 {
		args = []byte("{}")
	}
	if dst, err = AppendValue(append(dst, `,"args":`...), args); err != nil {
		return dst, fmt.Errorf("the arguments are not valid JSON: %w", err)
	}
	if len(schema) > 0 {
		if dst, err = AppendValue(append(dst, `,"schema":`...), schema); err != nil {
			return dst, fmt.Errorf("the schema is not valid JSON: %w", err)
		}
	}
	return append(dst, "}}"...), nil
}

// AppendCancel appends a cancel.
func AppendCancel(dst []byte, run, call string) []byte {
	return append(appendIDs(dst, MethodCancel, run, call), "}}"...)
}

// BeginReply appends a reply up to its payload, which the caller appends
// before EndReply.
func BeginReply(dst []byte, run, call string, kind Kind) []byte {
	dst = append(appendIDs(dst, MethodReply, run, call), `,"outcome":{"`...)
	return append(append(dst, kind...), `":`...)
}

// EndReply closes what BeginReply opened.
func EndReply(dst []byte) []byte { return append(dst, "}}}"...) }

func appendIDs(dst []byte, method, run, call string) []byte {
	dst = append(append(dst, `{"jsonrpc":"2.0","method":"`...), method...)
	dst = AppendQuote(append(dst, `","params":{"run":`...), run)
	return AppendQuote(append(dst, `,"call":`...), call)
}
