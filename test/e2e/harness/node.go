package harness

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// NeedNode skips a test on any cluster but the node of hack/cluster.
func NeedNode(t testing.TB) {
	t.Helper()
	if nodeDir == "" {
		t.Skip("needs the node of hack/cluster, and E2E_KUBECONFIG names another cluster")
	}
}

// Cluster runs hack/cluster, for instance with "netpol", "off" or "kill", "apiserver". A test that
// disturbs the node must call Exclusive first, and put things back in a cleanup.
func Cluster(t testing.TB, args ...string) string {
	t.Helper()
	NeedNode(t)
	return Run(t, exec.Command(Root("hack/cluster"), args...))
}

// Exclusive waits until no other test run uses the node, and keeps new ones out until the test
// ends. The test must not be parallel, which keeps out the others of its own run.
func Exclusive(t testing.TB) {
	t.Helper()
	NeedNode(t)
	t.Setenv("E2E_EXCLUSIVE", t.Name()) // Refuses a parallel test.
	Must(t, syscall.Flock(int(users.Fd()), syscall.LOCK_EX))
	t.Cleanup(func() { Must(t, syscall.Flock(int(users.Fd()), syscall.LOCK_SH)) })
	t.Cleanup(func() { AwaitAdmission(t) })
}

// AwaitAdmission waits until the API server reaches the webhook. A Service takes a moment longer
// than its pods to be ready.
func AwaitAdmission(t testing.TB) {
	t.Helper()
	Eventually(t, "the webhook to answer", func() error {
		_, err := TryKubectl(t, "create", "--dry-run=server", "--filename", Root("hack/node/config/probe.yaml"))
		return err
	})
}

// AddHost takes an unused address of the node's stand-in for the internet, and has the cluster's
// DNS answer it for these names until the test ends. The test may listen on any of its ports.
// Names are shared by all tests, so each should hold the test's namespace.
func AddHost(t testing.TB, name string, aliases ...string) netip.Addr {
	t.Helper()
	NeedNode(t)
	address := netip.MustParseAddr("198.51.100.1")
	var entry string
	editHosts(t, func(hosts string) string {
		for strings.Contains(hosts, address.String()+" ") {
			address = address.Next()
		}
		entry = fmt.Sprintln(address, name, strings.Join(aliases, " "))
		return hosts + entry
	})
	t.Cleanup(func() {
		editHosts(t, func(hosts string) string { return strings.Replace(hosts, entry, "", 1) })
	})
	Eventually(t, "the cluster's DNS to know "+name, func() error {
		found, err := net.DefaultResolver.LookupHost(context.Background(), name+".")
		if err == nil && !slices.Equal(found, []string{address.String()}) {
			return fmt.Errorf("it answers %v, not %v alone", found, address)
		}
		return err
	})
	return address
}

// editHosts replaces the file in one step, since CoreDNS may read it at any moment.
func editHosts(t testing.TB, edit func(string) string) {
	t.Helper()
	path := filepath.Join(nodeDir, "hosts")
	lock, err := os.Create(path + ".lock")
	Must(t, err)
	defer lock.Close()
	Must(t, syscall.Flock(int(lock.Fd()), syscall.LOCK_EX))
	hosts, err := os.ReadFile(path)
	Must(t, err)
	Must(t, os.WriteFile(path+".new", []byte(edit(string(hosts))), 0o644))
	Must(t, os.Rename(path+".new", path))
}

// Claim creates a PersistentVolumeClaim that a pod can mount. On the node it is bound to an empty
// folder; elsewhere the default storage class provides for it.
func Claim(t testing.TB, namespace, name string) {
	t.Helper()
	if nodeDir != "" {
		volume := namespace + "-" + name
		Must(t, os.Mkdir(filepath.Join(nodeDir, "volumes", volume), 0o755))
		// A local volume honours fsGroup, as real storage does and a hostPath does not.
		Apply(t, namespace, fmt.Sprintf(`
apiVersion: v1
kind: PersistentVolume
metadata: {name: %[1]s}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  claimRef: {namespace: %[2]s, name: %[3]s}
  local: {path: /run/node/volumes/%[1]s}
  nodeAffinity:
    required:
      nodeSelectorTerms:
        - matchExpressions: [{key: kubernetes.io/hostname, operator: Exists}]
`, volume, namespace, name))
		t.Cleanup(func() { Kubectl(t, "delete", "persistentvolume", volume, "--wait=false") })
	}
	Apply(t, namespace, fmt.Sprintf(`
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: %s}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
`, name))
}
