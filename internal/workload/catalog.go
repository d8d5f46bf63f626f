package workload

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	"github.com/flint-operator/flint-operator/internal/visible"
)

// These keep a status well under what the API server stores, whatever a process describes.
const (
	maxListedTools   = 1000
	maxIdentityBytes = 256
)

// Catalog is the tools that a binding offers.
type Catalog struct {
	Tools []v1alpha1.OfferedTool
	Count int32
	// Source is what the pod that described them was made from.
	Source string
	// Problem is why a newer pod could not be asked.
	Problem *Problem
}

// Describer asks a ready pod for the identities of its process's tools.
type Describer func(*corev1.Pod) ([]string, error)

// CatalogOf returns the tools of the newest ready pod. It asks only when that pod
// is unlike the one that the binding's status was written from.
func CatalogOf(binding *v1alpha1.ToolBinding, grants Grants, fleet Fleet, describe Describer) Catalog {
	var known Catalog
	status := &binding.Status
	if version, _, _ := strings.Cut(status.ToolsSource, "/"); grants.Find(version) != nil {
		known = Catalog{Tools: slices.Clone(status.Tools), Count: status.ToolCount, Source: status.ToolsSource}
	}
	for _, version := range grants {
		pods := fleet.Ready(version.Version)
		if len(pods) == 0 {
			continue
		}
		source := sourceOf(pods[0])
		if version.Protocol == v1alpha1.ProtocolRaw {
			return Catalog{}
		}
		if source == known.Source {
			return known
		}
		identities, err := describe(pods[0])
		if err != nil {
			known.Problem = unanswered(status, pods[0].Name, err)
			return known
		}
		tools := OfferedTools(binding.Name, &version.Program, identities)
		listed := tools[:min(len(tools), maxListedTools)]
		for i := range listed {
			listed[i].Identity = visible.Clip(visible.Line(listed[i].Identity), maxIdentityBytes)
		}
		return Catalog{Tools: listed, Count: int32(len(tools)), Source: source}
	}
	return known
}

// unanswered keeps the first cause for as long as one pod fails. Each new message
// would bring another pass, and an author's image can choose what its pod answers.
func unanswered(status *v1alpha1.ToolBindingStatus, pod string, err error) *Problem {
	start := "the manager cannot ask pod " + pod + " for its tools yet; the first try gave: "
	if ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady); ready != nil && strings.HasPrefix(ready.Message, start) {
		return Waiting(v1alpha1.ReasonStarting, "%s", ready.Message)
	}
	return Waiting(v1alpha1.ReasonStarting, "%s%v", start, err)
}

// sourceOf includes the image that the node resolved, since a tag can move.
func sourceOf(pod *corev1.Pod) string {
	made := pod.Annotations[TemplateAnnotation]
	for _, container := range pod.Status.ContainerStatuses {
		made += container.ImageID
	}
	sum := sha256.Sum256([]byte(made))
	return fmt.Sprintf("%s/%x", pod.Labels[v1alpha1.VersionLabel], sum[:6])
}

// MarkClashes marks the tools that share a name, with each other or with a tool
// of the binding that rival returns for that name, and describes each clash.
func (c Catalog) MarkClashes(rival func(name string) string) []string {
	var clashes []string
	for i := range c.Tools {
		tool := &c.Tools[i]
		sameAsLast := i > 0 && c.Tools[i-1].Name == tool.Name
		other := rival(tool.Name)
		tool.Clash = sameAsLast || other != ""
		if sameAsLast {
			c.Tools[i-1].Clash = true
			clashes = append(clashes, fmt.Sprintf("%s and %s are both named %s", c.Tools[i-1].Identity, tool.Identity, tool.Name))
		} else if other != "" {
			clashes = append(clashes, fmt.Sprintf("%s and a tool of ToolBinding %s are both named %s", tool.Identity, other, tool.Name))
		}
	}
	return clashes
}
