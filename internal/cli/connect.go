package cli

import (
	"bytes"
	"context"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	flintd "github.com/flint-operator/flint-operator/client"
	"github.com/flint-operator/flint-operator/internal/cli/kube"
	"github.com/flint-operator/flint-operator/internal/visible"
)

const daemonKind = "FlintDaemon"

type connectOptions struct {
	*plugin
	spec                           v1alpha1.FlintDaemonSpec
	tokenFile, caFile, podSelector string
	format                         format
	dryRun                         dryRun
	timeout                        time.Duration
}

func (p *plugin) connectCommand() *cobra.Command {
	o := &connectOptions{plugin: p}
	cmd := &cobra.Command{
		Use:   "connect NAME --url URL --token-file FILE",
		Short: "Put a flintd under the cluster's approvals",
		Long: "Make the Secret NAME-flintd and the FlintDaemon NAME, and say whether the manager reaches\n" +
			"the daemon. The grants that it already has are adopted. Run it again, with all its flags,\n" +
			"to change the URL or the token.",
		Example:           "  kubectl flint connect main --url https://flintd.example.com --token-file ~/.flintd/token",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, args []string) error { return o.run(cmd.Context(), args[0]) },
	}
	flags := cmd.Flags()
	flags.StringVar(&o.spec.URL, "url", "", "Where the daemon answers, as the manager sees it")
	flags.StringVar(&o.podSelector, "pod-selector", "", "Labels of the daemon's pod, in place of --url")
	flags.Int32Var(&o.spec.Port, "port", 0, "The daemon's port in that pod (default 3546)")
	flags.StringVar(&o.tokenFile, "token-file", "", "The file that holds the daemon's token")
	flags.StringVar(&o.caFile, "ca-file", "", "PEM certificates to trust for --url, in place of the system's")
	flags.BoolVar(&o.spec.Insecure, "insecure", false, "Allow plain http:// to a host other than loopback")
	flags.Var(&choice{(*string)(&o.spec.OutsideApprovals), []string{"Revoke", "Adopt"}}, "outside-approvals",
		"What happens to a later grant made on the daemon itself: Revoke (the default) or Adopt")
	flags.DurationVar(&o.timeout, "timeout", time.Minute, "How long to wait for the manager's verdict")
	o.format.addFlag(cmd)
	o.dryRun.addFlag(cmd)
	_ = cmd.MarkFlagRequired("token-file")
	cmd.MarkFlagsOneRequired("url", "pod-selector")
	cmd.MarkFlagsMutuallyExclusive("url", "pod-selector")
	return cmd
}

// complete reads the files, and returns the Secret's data.
func (o *connectOptions) complete(ctx context.Context, secret v1alpha1.LocalRef) (map[string][]byte, error) {
	token, err := flintd.TokenFile(o.tokenFile)(ctx)
	if err != nil {
		return nil, fmt.Errorf("--token-file: %w", err)
	}
	data := map[string][]byte{"token": []byte(token)}
	o.spec.TokenSecretRef.LocalRef = secret
	if o.caFile != "" {
		if data["ca.crt"], err = os.ReadFile(o.caFile); err != nil {
			return nil, fmt.Errorf("--ca-file: %w", err)
		}
		if data["ca.crt"] = bytes.TrimPrefix(data["ca.crt"], []byte("\ufeff")); !x509.NewCertPool().AppendCertsFromPEM(data["ca.crt"]) {
			return nil, fmt.Errorf("--ca-file: %s holds no PEM certificate", o.caFile)
		}
		o.spec.CASecretRef = &v1alpha1.SecretKeyRef{LocalRef: secret}
	}
	if o.podSelector != "" {
		if o.spec.PodSelector, err = metav1.ParseToLabelSelector(o.podSelector); err != nil {
			return nil, exit(exitUsage, "--pod-selector: %v", err)
		}
	}
	return data, nil
}

func (o *connectOptions) run(ctx context.Context, name string) error {
	secret := v1alpha1.LocalRef{Name: name + "-flintd"}
	data, err := o.complete(ctx, secret)
	if err != nil {
		return err
	}
	client, err := o.client()
	if err != nil {
		return err
	}
	applySecret := func(dryRun []string) (*corev1.Secret, error) {
		return client.CoreV1().Secrets(client.Namespace).Apply(ctx, corev1apply.Secret(secret.Name, client.Namespace).WithData(data),
			metav1.ApplyOptions{FieldManager: kube.FieldManager, DryRun: dryRun})
	}
	applyDaemon := func(spec v1alpha1.FlintDaemonSpec, dryRun []string) (*v1alpha1.FlintDaemon, error) {
		patch, err := json.Marshal(typed(daemonKind, &v1alpha1.FlintDaemon{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}))
		if err != nil {
			return nil, err
		}
		return client.Daemons(client.Namespace).Patch(ctx, name, types.ApplyPatchType, patch,
			metav1.PatchOptions{FieldManager: kube.FieldManager, DryRun: dryRun})
	}

	// Both are tried first, so that a refusal of either leaves nothing behind.
	trial := []string{metav1.DryRunAll}
	daemon, err := applyDaemon(o.spec, trial)
	if err == nil {
		_, err = applySecret(trial)
	}
	if apierrors.IsConflict(err) {
		return fmt.Errorf("FlintDaemon %s or Secret %s was written by something else, so change it there or pick another name: %w", name, secret.Name, err)
	}
	if err != nil {
		return err
	}
	if o.dryRun.on() {
		return o.print(daemon, "FlintDaemon %s and Secret %s would be accepted (dry run).", name, secret.Name)
	}

	before, err := client.Daemons(client.Namespace).Get(ctx, name, metav1.GetOptions{})
	existed := err == nil
	if existed && (before.Spec.URL != o.spec.URL || before.Spec.Port != daemon.Spec.Port ||
		!equality.Semantic.DeepEqual(before.Spec.PodSelector, o.spec.PodSelector)) {
		// Neither daemon may be sent the other's token between the two writes.
		paused := o.spec
		paused.Suspend = true
		_, err = applyDaemon(paused, nil)
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	if _, err := applySecret(nil); err != nil {
		return err
	}
	if daemon, err = applyDaemon(o.spec, nil); err != nil {
		return err
	}
	return o.await(ctx, client, daemon, existed && before.Generation == daemon.Generation)
}

// await reports the manager's verdict. With sameSpec, the status may be about the Secret's last value.
func (o *connectOptions) await(ctx context.Context, client *kube.Client, daemon *v1alpha1.FlintDaemon, sameSpec bool) error {
	ready := func(d *v1alpha1.FlintDaemon) metav1.Condition {
		condition := meta.FindStatusCondition(d.Status.Conditions, v1alpha1.ConditionReady)
		if condition == nil || d.Status.ObservedGeneration < d.Generation {
			return metav1.Condition{Status: metav1.ConditionUnknown}
		}
		return *condition
	}
	until := func(timeout time.Duration, done func(metav1.Condition) bool) (err error) {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		daemon, err = kube.Until(ctx, client.Daemons(daemon.Namespace).Watch, daemon, func(d *v1alpha1.FlintDaemon) bool { return done(ready(d)) })
		if errors.Is(err, context.DeadlineExceeded) {
			return nil
		}
		return err
	}
	err := until(o.timeout, func(c metav1.Condition) bool { return c.Status != metav1.ConditionUnknown })
	// Nothing in the status says which value of the Secret was tried, so allow the manager some polls.
	if first := ready(daemon).Status; err == nil && (first == metav1.ConditionFalse || first == metav1.ConditionTrue && sameSpec) {
		err = until(min(o.timeout, 2*time.Second+daemon.Spec.Interval.Duration), func(c metav1.Condition) bool {
			return c.Status != first && c.Status != metav1.ConditionUnknown
		})
	}
	switch verdict := ready(daemon); {
	case err != nil:
		return err
	case verdict.Status == metav1.ConditionUnknown:
		return exit(exitTimeout, "FlintDaemon %s is saved, but the manager gave no verdict within %s; run \"kubectl flint doctor\"", daemon.Name, o.timeout)
	case verdict.Status == metav1.ConditionFalse:
		return fmt.Errorf("FlintDaemon %s is saved, but does not work: %s\nThe manager keeps trying. Run connect again to correct it", daemon.Name, visible.Line(verdict.Message))
	}
	return o.print(daemon, "FlintDaemon %s is connected. See what its tools ask for: kubectl flint list -n %s", daemon.Name, daemon.Namespace)
}

func (o *connectOptions) print(daemon *v1alpha1.FlintDaemon, format string, args ...any) error {
	if o.format != "" {
		return o.format.print(o.Out, daemonKind, daemon)
	}
	say(o.Out, format, args...)
	return nil
}
