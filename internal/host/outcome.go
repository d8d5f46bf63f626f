package host

import (
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/flint-operator/flint-operator/internal/envelope"
)

// Kind says how a call ended.
type Kind = envelope.Kind

// The outcomes of a call.
const (
	Ok       = envelope.Ok
	Failed   = envelope.Failed
	NotRun   = envelope.NotRun
	Unknown  = envelope.Unknown
	BadReply = envelope.BadReply
)

// MayHaveRun starts the Reason of every Unknown and BadReply, because a model
// that decides whether to call again sees only that text.
const MayHaveRun = "the call may have run"

// Outcome is how a call ended.
type Outcome struct {
	Kind Kind
	// Value is the result of Ok or the error of Failed: valid JSON, the caller's to keep.
	Value jsontext.Value
	// Reason explains the other kinds.
	Reason string
	// Cause is set when the host ended the call with no reply. It wraps ErrClosed,
	// ErrBadRequest or the context's error.
	Cause error
}

// Unreadable returns the BadReply for a reply that cannot be used.
func Unreadable(why error) Outcome {
	return Outcome{Kind: BadReply, Reason: fmt.Sprintf("%s, but its reply is unreadable: %v", MayHaveRun, why)}
}

// Refused returns the NotRun for a call that cannot be sent to any process.
func Refused(why error) Outcome {
	return Outcome{Kind: NotRun, Reason: why.Error(), Cause: fmt.Errorf("%w: %w", ErrBadRequest, why)}
}

func unsent(cause error) Outcome {
	return Outcome{Kind: NotRun, Reason: "the call was not sent: " + cause.Error(), Cause: cause}
}

func unanswered(cause error) Outcome {
	return Outcome{Kind: Unknown, Reason: MayHaveRun + ", but no reply came: " + cause.Error(), Cause: cause}
}
