// Package harness connects tests to a cluster that has the operator installed.
//
// That cluster is the node of hack/cluster, and the tests run inside its network, under
// "hack/cluster run". With E2E_KUBECONFIG set it is that cluster instead: E2E_LOAD then names a
// command that publishes an image archive and prints its reference by digest, and tests that need
// the node itself are skipped.
package harness

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
)

// System is the namespace that the operator is installed in.
const System = "flint-system"

// Patience is how long Eventually waits. It is generous because every test shares one small node;
// the flag -patience shortens it.
var Patience = 3 * time.Minute

var (
	config  *rest.Config
	admin   client.Client
	scratch string   // lasts for the whole run
	users   *os.File // every run on the node holds a shared lock on it
	nodeDir string   // empty on another cluster
)

// Main is the body of TestMain.
func Main(m *testing.M) {
	flag.DurationVar(&Patience, "patience", Patience, "how long a test waits for a condition")
	if err := connect(); err != nil {
		fmt.Fprintln(os.Stderr, "e2e:", err)
		os.Exit(1)
	}
	defer os.RemoveAll(scratch)
	m.Run()
}

func connect() (err error) {
	log.SetLogger(logr.Discard())
	kubeconfig := os.Getenv("E2E_KUBECONFIG")
	if kubeconfig == "" {
		// KUBECONFIG is never trusted: it could be a cluster that someone cares about.
		nodeDir = os.Getenv("FLINT_CLUSTER_DIR")
		kubeconfig = filepath.Join(nodeDir, "kubeconfig")
		if os.Getenv("KUBECONFIG") != kubeconfig {
			return errors.New(`no test cluster: use "make e2e", or "hack/cluster run go test -tags e2e ...", or set E2E_KUBECONFIG`)
		}
		if users, err = os.Create(filepath.Join(nodeDir, "tests.lock")); err != nil {
			return err
		}
		if err := syscall.Flock(int(users.Fd()), syscall.LOCK_SH); err != nil {
			return err
		}
	}
	if err := os.Setenv("KUBECONFIG", kubeconfig); err != nil {
		return err
	}
	if config, err = clientcmd.BuildConfigFromFlags("", kubeconfig); err != nil {
		return err
	}
	config.QPS = -1
	if err := v1alpha1.AddToScheme(scheme.Scheme); err != nil {
		return err
	}
	if admin, err = client.New(config, client.Options{}); err != nil {
		return err
	}
	scratch, err = os.MkdirTemp("", "flint-e2e-")
	return err
}

// Config returns the administrator's connection settings.
func Config() *rest.Config { return rest.CopyConfig(config) }

// Client returns the administrator's client, which has no cache.
func Client() client.Client { return admin }

// Root returns the path of a file of the repository.
func Root(path ...string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "../../..", filepath.Join(path...))
}

// Scratch returns a path in a folder that lasts until the run ends, for what several tests share.
func Scratch(name string) string { return filepath.Join(scratch, name) }

// Eventually calls check until it returns nil, and fails the test with its last error otherwise.
func Eventually(t testing.TB, what string, check func() error) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, 400*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("waited %s for %s: %v", Patience, what, err)
		}
		time.Sleep(pause)
	}
}

// Must fails the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
