package conform

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"math/big"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/flint-operator/flint-operator/internal/envelope"
	"github.com/flint-operator/flint-operator/internal/host"
	"github.com/flint-operator/flint-operator/internal/listing"
)

func describe(p *process) error {
	p.send("%s", envelope.AppendDescribe(nil, 7))
	m, err := p.next()
	if err != nil {
		return err
	}
	var d envelope.Description
	if string(m.ID) != "7" || json.Unmarshal(m.Result, &d) != nil || d.Version != envelope.Version {
		return fmt.Errorf("want a result of version %d with the id 7, got %.200q with the id %.40q", envelope.Version, m.Result, m.ID)
	}
	declared, err := listing.Declarations(listingFile)
	if err != nil {
		return err
	}
	if err := host.Check(declared, d.Tools); err != nil {
		return err
	}
	for _, t := range d.Tools {
		if t.Parameters.Kind() != '{' || t.Result == nil {
			return fmt.Errorf(`%q needs the schemas "parameters" and "result"`, t.Identity)
		}
	}
	return nil
}

func callCheck(name, tool, args, outcome string) check {
	return check{name, func(p *process) error { return p.expect(p.call(p.newID(), tool, args), outcome) }}
}

func caseChecks() (checks []check) {
	for line := range strings.Lines(Cases) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			call, outcome, _ := strings.Cut(line, " => ")
			tool, args, _ := strings.Cut(call, " ")
			checks = append(checks, callCheck(call, tool, args, outcome))
		}
	}
	return checks
}

// limitChecks send what every implementation must take.
func limitChecks() []check {
	const size, depth, bits = 16 << 20, 256, 4096
	echo := func(name, tool, value string) check {
		return callCheck(name, tool, `{"value":`+value+`}`, "Ok "+value)
	}
	return []check{
		echo("a value 256 deep", "echo_page", strings.Repeat(`{"items":[],"next":`, depth-2)+`{"items":[]}`+strings.Repeat("}", depth-2)),
		echo("an integer of 4,096 bits", "echo_int", new(big.Int).Lsh(big.NewInt(-1), bits).String()),
		echo("a Text of 16 MiB", "echo_text", `"`+strings.Repeat(`0123456789abcé\n`, size/16)+`"`),
		echo("Bytes of 16 MiB", "echo_bytes", `"`+base64.StdEncoding.EncodeToString(make([]byte, size))+`"`),
	}
}

const forever = `{"duration":"PT1H"}`

// alive shows that the process answers, and has nothing else to say first.
func alive(p *process) error {
	return p.expect(p.call(p.newID(), "echo_bool", `{"value":true}`), "Ok true")
}

var protocolChecks = []check{
	{"the run id and the call id reach the function", func(p *process) error {
		id := p.call(p.newID(), "ids", "{}")
		return p.expect(id, fmt.Sprintf(`Ok ["%s","%s"]`, runID, id))
	}},
	{"the schema reaches the function, with members in any order, unknown ones and CRLF", func(p *process) error {
		id := p.newID()
		p.send(`{"params": {"args": {}, "schema": {"type": "object"}, "later": 1, "tool": "%s.schema", "call": "%s", "run": "%s"},`+
			` "later": {}, "method": "call", "jsonrpc": "2.0"}`+"\r", module, id, runID)
		return p.expect(id, `Ok {"type":"object"}`)
	}},
	{"a malformed line fails alone", func(p *process) error {
		p.send("not JSON\n[]\n{\"jsonrpc\":\n\xff\n" + `{"jsonrpc":"2.0","method":"call","params":7}`)
		return alive(p)
	}},
	{"an unknown method is an error, and an unknown notification or cancel is ignored", func(p *process) error {
		p.send(`{"jsonrpc":"2.0","method":"later"}`)
		p.cancel(p.newID())
		p.send(`{"jsonrpc":"2.0","id":"x","method":"later"}`)
		m, err := p.next()
		if err != nil {
			return err
		}
		if string(m.ID) != `"x"` || m.Error == nil {
			return errors.New(`want an error with the id "x"`)
		}
		return alive(p)
	}},
	{"calls run concurrently, and a cancel reaches the function", func(p *process) error {
		return whileSleeping(p, func(string) {})
	}},
	{"a repeated call id gets no reply, and leaves the first call running", func(p *process) error {
		return whileSleeping(p, func(id string) {
			p.call(id, "echo_bool", `{"value":false}`)
			p.call(id, "echo_bool", `{}`)
		})
	}},
	{"at the end of input a running call is answered, and the process exits", func(p *process) error {
		id := p.call(p.newID(), "sleep", `{"duration":"PT0.2S"}`)
		if err := errors.Join(p.out.Flush(), p.stdin.Close(), p.expect(id, "Ok []")); err != nil {
			return err
		}
		if _, err := p.next(); !errors.Is(err, io.EOF) {
			return errors.New("there is output after the last reply")
		}
		return p.cmd.Wait()
	}},
}

func whileSleeping(p *process, disturb func(id string)) error {
	id := p.call(p.newID(), "sleep", forever)
	disturb(id)
	if err := alive(p); err != nil {
		return err
	}
	p.cancel(id)
	if err := p.expect(id, "Unknown"); err != nil {
		return err
	}
	return alive(p)
}
