package keeper

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/flint-operator/flint-operator/internal/pki"
)

const (
	gatewayFirstPoll = 250 * time.Millisecond
	gatewayPoll      = 10 * time.Second
)

// FollowGateway waits for the gateway's certificates, and keeps the identity
// current until ctx ends. It reads the Secret itself because the kubelet backs off
// for up to two minutes from a volume whose Secret does not exist yet.
func FollowGateway(ctx context.Context, uncached client.Reader, namespace string) (*pki.Identity, error) {
	identity := new(pki.Identity)
	key := client.ObjectKey{Namespace: namespace, Name: GatewaySecretName}
	var lastFault string
	load := func(ctx context.Context) (bool, error) {
		var secret corev1.Secret
		err := uncached.Get(ctx, key, &secret)
		if err == nil {
			err = identity.Load(secret.Data)
		}
		if err != nil && ctx.Err() == nil && err.Error() != lastFault {
			lastFault = err.Error()
			log.FromContext(ctx).Info("Waiting for the manager to issue the gateway's certificates", "secret", key, "cause", lastFault)
		}
		return err == nil, nil
	}
	if err := wait.PollUntilContextCancel(ctx, gatewayFirstPoll, true, load); err != nil {
		return nil, fmt.Errorf("waiting for the Secret %s (%s): %w", key, lastFault, err)
	}
	go wait.UntilWithContext(ctx, func(ctx context.Context) { _, _ = load(ctx) }, gatewayPoll)
	return identity, nil
}
