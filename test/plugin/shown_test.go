package plugin

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	"github.com/flint-operator/flint-operator/internal/approval"
	"github.com/flint-operator/flint-operator/internal/cli/gitfile"
	"github.com/flint-operator/flint-operator/internal/cli/kube"
	"github.com/flint-operator/flint-operator/test/testenv"
)

// A reviewer can take minutes over a request. A script cannot hold the plugin at its prompt, so this calls what comes after.
func TestAVoteGoesOnlyToTheObjectThatWasShown(t *testing.T) {
	t.Parallel()
	ctx, namespace := t.Context(), env.Namespace(t)
	flags := genericclioptions.NewConfigFlags(true)
	*flags.KubeConfig = env.Kubeconfig(t, namespace, "")
	client, err := kube.New(flags, rest.NoWarnings{})
	testenv.Must(t, err)
	user, err := client.User(ctx)
	testenv.Must(t, err)
	requests := client.Requests(namespace)
	file := gitfile.New(namespace, v1alpha1.Subject{Daemon: "main", Library: "user", Tool: "fetch", BodyDigest: approval.Digest("")})
	seen, err := requests.Create(ctx, file, metav1.CreateOptions{})
	testenv.Must(t, err)
	refused := func(want string) {
		t.Helper()
		_, err := client.Patch(ctx, seen, false, kube.Ballot{Vote: v1alpha1.Vote{User: user, Decision: v1alpha1.Approved}}.Change)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}

	testenv.Must(t, requests.Delete(ctx, seen.Name, metav1.DeleteOptions{}))
	refused("has gone since you saw it")
	_, err = requests.Create(ctx, file, metav1.CreateOptions{})
	testenv.Must(t, err)
	refused("made again since you saw it")
}
