package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	kstatus "github.com/fluxcd/cli-utils/pkg/kstatus/status"
	lua "github.com/yuin/gopher-lua"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	"github.com/flint-operator/flint-operator/test/flintdsim"
	"github.com/flint-operator/flint-operator/test/testenv"
)

// argoHealth runs the example's health check as Argo CD does, with no library but Lua's base and table.
func argoHealth(t *testing.T, object *unstructured.Unstructured) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(testenv.Root(), "examples/gitops/argocd/health.yaml"))
	testenv.Must(t, err)
	var patch struct{ Data map[string]string }
	testenv.Must(t, yaml.Unmarshal(text, &patch))

	vm := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer vm.Close()
	lua.OpenBase(vm)
	lua.OpenTable(vm)
	vm.SetTop(0)
	vm.SetGlobal("obj", toLua(vm, object.Object))
	testenv.Must(t, vm.DoString(patch.Data["resource.customizations.health."+v1alpha1.Group+"_"+object.GetKind()]))
	result, ok := vm.Get(-1).(*lua.LTable)
	if !ok {
		t.Fatalf("the health check of %s returned %v", object.GetKind(), vm.Get(-1))
	}
	return result.RawGetString("status").String() + ": " + result.RawGetString("message").String()
}

func toLua(vm *lua.LState, value any) lua.LValue {
	table := vm.NewTable()
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			table.RawSetString(key, toLua(vm, item))
		}
	case []any:
		for _, item := range value {
			table.Append(toLua(vm, item))
		}
	case string:
		return lua.LString(value)
	case int64:
		return lua.LNumber(value)
	case bool:
		return lua.LBool(value)
	default:
		return lua.LNil
	}
	return table
}

// awaitHealth waits for an object to read so to kstatus, and to Argo CD as "STATUS" or "STATUS: START OF MESSAGE".
func (s *scene) awaitHealth(kind, name string, flux kstatus.Status, argo string) {
	s.t.Helper()
	testenv.Eventually(s.t, fmt.Sprintf("%s reads as %s and %s", name, flux, argo), func() error {
		object := &unstructured.Unstructured{}
		object.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(kind))
		s.must(env.Client.Get(s.t.Context(), client.ObjectKey{Namespace: s.ns, Name: name}, object))
		result, err := kstatus.Compute(object)
		s.must(err)
		if health := argoHealth(s.t, object); result.Status != flux || !strings.HasPrefix(health, argo) {
			return fmt.Errorf("it reads as %s and %s", result.Status, health)
		}
		return nil
	})
}

func TestGitOpsHealthOfEachPhase(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	const kind = "ApprovalRequest"
	name := s.ask("tool")
	s.awaitHealth(kind, name, kstatus.InProgressStatus, "Progressing")

	s.sim.HoldExamples(true)
	s.sim.FailExamples("tool", "the host is down")
	s.decide("alice", name, v1alpha1.Approved)
	s.awaitHealth(kind, name, kstatus.InProgressStatus, "Progressing: approved by alice")
	s.sim.HoldExamples(false)
	s.awaitHealth(kind, name, kstatus.FailedStatus, "Degraded: approved by alice, but the grant did not take")

	s.sim.FailExamples("tool", "")
	s.write("alice", name, `{"retries":1}`)
	s.awaitHealth(kind, name, kstatus.CurrentStatus, "Healthy: approved by alice, and in force")

	s.decide("bob", name, v1alpha1.Denied)
	s.await(name, v1alpha1.PhaseDenied)
	s.awaitHealth(kind, name, kstatus.CurrentStatus, "Healthy")
	s.sim.Edit(flintdsim.Tool{Name: "tool", Body: "return 2"})
	s.awaitHealth(kind, name, kstatus.CurrentStatus, "Healthy: the tool has moved on")

	s.awaitHealth("FlintDaemon", "main", kstatus.CurrentStatus, "Healthy")
	s.sim.SetToken("another")
	s.awaitHealth("FlintDaemon", "main", kstatus.InProgressStatus, "Degraded")
	s.editDaemon(`{"suspend":true}`)
	s.awaitHealth("FlintDaemon", "main", kstatus.InProgressStatus, "Suspended")
}

func TestGitOpsStaleStatusReadsAsInProgress(t *testing.T) {
	s := newScene(t)
	name := s.granted("tool")
	binding := &v1alpha1.ToolBinding{ObjectMeta: metav1.ObjectMeta{Namespace: s.ns, Name: "text"}}
	binding.Spec.Image, binding.Spec.Command, binding.Spec.Replicas = "example.com/text", []string{"/text"}, new(int32(0))
	s.must(env.Client.Create(t.Context(), binding))
	objects := map[string]string{"ApprovalRequest": name, "FlintDaemon": "main", "ToolBinding": "text"}
	for kind, name := range objects {
		s.awaitHealth(kind, name, kstatus.CurrentStatus, "Healthy")
	}

	withManagerDown(t, func() {
		s.editDaemon(`{"interval":"200ms"}`)
		// The webhook is down too. These are the writes that do not pass through it.
		s.must(env.Client.SubResource("scale").Patch(t.Context(), binding, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"replicas":1}}`)),
			client.WithSubResourceBody(&autoscalingv1.Scale{})))
		s.write("system:serviceaccount:"+testenv.System+":flint-manager", name, `{"note":"edited"}`)
		for kind, name := range objects {
			s.awaitHealth(kind, name, kstatus.InProgressStatus, "Progressing: Waiting for flint-operator")
		}
	})
	s.awaitHealth("ApprovalRequest", name, kstatus.CurrentStatus, "Healthy")
	s.awaitHealth("FlintDaemon", "main", kstatus.CurrentStatus, "Healthy")
}
