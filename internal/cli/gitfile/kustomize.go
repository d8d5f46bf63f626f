package gitfile

import (
	"fmt"
	"strings"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
)

// breaksKustomize is true of the characters that kustomize cannot carry however they
// are written: it reads its own JSON back as YAML, where they must not stand bare.
// One of them fails the whole build, and so holds up every other decision in Git.
func breaksKustomize(r rune) bool { return 0x7f <= r && r <= 0x9f || r == 0xfffe || r == 0xffff }

// KustomizeFault says why kustomize, and so Flux, could not apply request. It is "" if they can.
func KustomizeFault(request *v1alpha1.ApprovalRequest) string {
	subject := request.Spec.Subject
	for _, r := range strings.Join(subject.Manifest.Connections, "") + subject.Manifest.FS + request.Spec.Note + subject.Code {
		if breaksKustomize(r) {
			return fmt.Sprintf("%s holds the control character %U, which kubectl can apply but kustomize and Flux cannot; "+
				"decide it with kubectl, and keep it out of a folder that they build", request.Name, r)
		}
	}
	return ""
}

// Deny makes request a denial. That needs no code, so it loses code that kustomize could not carry.
func Deny(request *v1alpha1.ApprovalRequest) {
	request.Spec.Decision = v1alpha1.Denied
	if strings.ContainsFunc(request.Spec.Subject.Code, breaksKustomize) {
		request.Spec.Subject.Code = ""
	}
}
