package main

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestOnlyThisFoldersServersAreSwept(t *testing.T) {
	listing := `
   10 /my cache/etcd --advertise-client-urls=http://127.0.0.1:1 --data-dir=/my repo/.dev/tmp/k8s_1
   11 /my cache/kube-apiserver --cert-dir=/my repo/.dev/tmp/k8s_2 --secure-port=2
   20 /my cache/etcd --data-dir=/tmp/k8s_3
   21 /my cache/etcd --data-dir=/other/my repo/.dev/tmp/k8s_4
   22 /my cache/etcd --data-dir=/my repo/.dev/tmp2/k8s_5
   23 /usr/bin/grep -r --data-dir=/my repo/.dev/tmp/k8s_1
   24 /usr/bin/less /my repo/.dev/tmp/etcd
`
	if diff := cmp.Diff([]int{10, 11}, folder("/my repo/.dev").children(listing)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAShellReadsTheEnvFileBackUnchanged(t *testing.T) {
	f := folder(t.TempDir())
	token := `it's "$HOME" ` + "`echo x` \\ ;*"
	if err := f.writeState(state{Kubectl: "/my tools/kubectl", Flintd: flintd{URL: "http://[::1]:3546", Token: token}}); err != nil {
		t.Fatal(err)
	}
	out, err := exec.Command("sh", "-c", `. "$0" && printf '%s\n' "$FLINTD_TOKEN" "$FLINTD_URL" "$PATH"`, f.path(envFile)).Output()
	if err != nil {
		t.Fatal(err)
	}
	if got := strings.Split(string(out), "\n"); got[0] != token || got[1] != "http://[::1]:3546" || !strings.Contains(got[2], "/bin:/my tools:") {
		t.Errorf("the shell read %q", got)
	}
}
