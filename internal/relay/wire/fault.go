package wire

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flint-operator/flint-operator/internal/visible"
)

// Why a relay cannot start, or refuses a connection.
const (
	CommandNotFound          = "CommandNotFound"
	Crashed                  = "Crashed"
	NoAnswer                 = "NoAnswer"
	StaleDeclarations        = "StaleDeclarations"
	BadDeclarations          = "BadDeclarations"
	NetworkPolicyNotEnforced = "NetworkPolicyNotEnforced"
	NetworkCheckUnreachable  = "NetworkCheckUnreachable"
	Busy                     = "Busy"
)

var reasons = []string{CommandNotFound, Crashed, NoAnswer, StaleDeclarations, BadDeclarations, NetworkPolicyNotEnforced, NetworkCheckUnreachable, Busy}

// maxMessage stays under the 4 KiB that the kubelet keeps of a termination message.
const maxMessage = 3 << 10

// Fault says, in the tool author's terms, why no process is serving.
type Fault struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// Faultf returns a Fault whose message is short and safe to show, whatever a tool put in it.
func Faultf(reason, format string, args ...any) *Fault {
	message := visible.Clip(visible.Block(fmt.Sprintf(format, args...)), maxMessage)
	return &Fault{Reason: reason, Message: strings.TrimSpace(message)}
}

// Error is also the container's termination message.
func (f *Fault) Error() string { return f.Reason + ": " + f.Message }

// ParseFault reads a container's termination message. The tool can write there
// too, so the reason must be a known one and the text is cleaned again.
func ParseFault(terminationMessage string) (Fault, bool) {
	reason, message, _ := strings.Cut(terminationMessage, ": ")
	if !slices.Contains(reasons, reason) {
		return Fault{}, false
	}
	return *Faultf(reason, "%s", message), true
}
