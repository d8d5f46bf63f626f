package testenv

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/rest"
)

// install creates what envtest leaves out, and gets the manager its token.
func (e *Env) install(ctx context.Context) error {
	for _, pattern := range []string{"manager/namespace.yaml", "rbac/*.yaml", "webhook/policies.yaml", "egress/check.yaml"} {
		files, err := filepath.Glob(filepath.Join(Root(), "config", pattern))
		if err != nil {
			return err
		}
		for _, file := range files {
			if err := e.CreateFrom(ctx, file); err != nil {
				return fmt.Errorf("installing %s: %w", file, err)
			}
		}
	}
	if err := e.Client.Create(ctx, roleBinding(System, "probe", "flint-admin")); err != nil {
		return err
	}
	const year = 365 * 24 * 60 * 60
	token := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(year))}}
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: System, Name: "flint-manager"}}
	if err := e.Client.SubResource("token").Create(ctx, account, token); err != nil {
		return fmt.Errorf("getting the manager's token: %w", err)
	}
	e.managerConfig = rest.AnonymousClientConfig(e.Config)
	e.managerConfig.BearerToken = token.Status.Token
	e.managerConfig.Wrap(e.writes.wrap)
	return nil
}

// CreateFrom creates the objects in a YAML file.
func (e *Env) CreateFrom(ctx context.Context, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	for decoder := yaml.NewYAMLToJSONDecoder(file); ; {
		var object unstructured.Unstructured
		if err := decoder.Decode(&object); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if object.GetKind() == "Kustomization" {
			continue
		}
		if err := e.Client.Create(ctx, &object); err != nil {
			return err
		}
	}
}
