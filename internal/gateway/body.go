package gateway

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/flint-operator/flint-operator/client"
	"github.com/flint-operator/flint-operator/internal/envelope"
)

const (
	// MaxBody holds 16 MiB of bytes in base64, with room to spare.
	MaxBody = 32 << 20

	// bodyBudget bounds the bodies of all requests together. The first freeBytes
	// of each are not counted, so large calls never crowd out ordinary ones.
	bodyBudget = 3 * MaxBody
	freeBytes  = 8 << 10
	// firstRead is the most that a request is given on its word alone.
	firstRead = 128 << 10

	stallTimeout  = 5 * time.Second
	uploadTimeout = 2 * time.Minute
)

// readBody returns the body, which lasts as long as the request. An empty one reads as {}.
func (q *request) readBody() ([]byte, *client.Error) {
	declared := int(q.r.ContentLength)
	if declared > MaxBody {
		return nil, tooLarge(MaxBody)
	}
	if declared < 0 || declared > freeBytes {
		// Any pod can get a token, so only a caller with some right may draw on the budget.
		if _, refusal := q.visible(q.fleet.Catalog(q.route.namespace)); refusal != nil {
			return nil, q.refuseUpload(refused(refusal).refusal)
		}
	}
	// One byte more than is expected lets Read report the end.
	most, room := declared+1, min(declared+1, firstRead)
	if declared < 0 {
		most, room = MaxBody+1, freeBytes
	}
	q.body = envelope.NewLine()
	giveUp := time.Now().Add(uploadTimeout)
	for {
		if len(q.body.B) == room {
			room = min(8*room, most)
		}
		if !q.charge(room) {
			q.releaseBody()
			return nil, q.refuseUpload(notRun(client.CodeWorkerUnavailable, "the gateway holds too many large requests; try again shortly"))
		}
		body := slices.Grow(q.body.B, room-len(q.body.B))
		_ = q.control.SetReadDeadline(time.Now().Add(min(stallTimeout, time.Until(giveUp))))
		n, err := q.r.Body.Read(body[len(body):room])
		q.body.B = body[:len(body)+n]
		switch {
		case len(q.body.B) > MaxBody:
			return nil, tooLarge(MaxBody)
		case err == io.EOF:
			// A deadline left in place would read as the caller hanging up.
			_ = q.control.SetReadDeadline(time.Time{})
			if body = bytes.TrimSpace(bytes.TrimPrefix(q.body.B, []byte("\uFEFF"))); len(body) == 0 {
				body = []byte("{}")
			}
			return body, nil
		case errors.Is(err, os.ErrDeadlineExceeded):
			return nil, notRun(client.CodeInvalidArguments, "the upload stalled after %d bytes; it may pause for %v and take %v in all", len(q.body.B), stallTimeout, uploadTimeout)
		case err != nil:
			return nil, notRun(client.CodeInvalidArguments, "the body was cut off after %d bytes: %v", len(q.body.B), err)
		}
	}
}

// refuseUpload drops the body first, since a client that is cut off in mid-upload never learns why.
func (q *request) refuseUpload(refusal *client.Error) *client.Error {
	_ = q.control.SetReadDeadline(time.Now().Add(stallTimeout))
	_, _ = io.CopyN(io.Discard, q.r.Body, MaxBody)
	return refusal
}

// charge raises the request's share of the budget to cover size bytes.
func (q *request) charge(size int) bool {
	more := int64(size) - freeBytes - q.charged
	if more <= 0 {
		return true
	}
	if !q.bodies.TryAcquire(more) {
		return false
	}
	q.charged += more
	return true
}

func (q *request) releaseBody() {
	if q.body != nil {
		q.body.Release()
	}
	if q.charged > 0 {
		q.bodies.Release(q.charged)
	}
	q.body, q.charged = nil, 0
}

func tooLarge(limit int) *client.Error {
	return notRun(client.CodeRequestTooLarge, "the body is longer than the limit of %d MiB; send less in one call", limit>>20)
}

// span is a JSON value inside the bytes given to json.Unmarshal, which saves a copy of it.
type span []byte

func (s *span) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	value, err := decoder.ReadValue()
	*s = span(value)
	return err
}

// object returns a call's arguments, which may be left out.
func (s span) object() ([]byte, *client.Error) {
	switch jsontext.Value(s).Kind() {
	case '{':
		return s, nil
	case 0, 'n':
		return []byte("{}"), nil
	}
	return nil, notRun(client.CodeInvalidArguments, "the arguments must be a JSON object, not %.40s", s)
}

// jsonFault words an error of json.Unmarshal without Go's types. For nil it returns otherwise.
func jsonFault(err error, otherwise string) string {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Sprintf("at byte %d: %v", syntax.ByteOffset, syntax.Err)
	}
	if shape, ok := errors.AsType[*json.SemanticError](err); ok {
		return fmt.Sprintf("%.100s has the wrong type", cmp.Or(string(shape.JSONPointer), "it"))
	}
	return otherwise
}
