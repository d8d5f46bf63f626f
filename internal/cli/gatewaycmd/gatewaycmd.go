// Package gatewaycmd is the plugin's commands that call tools through the gateway.
package gatewaycmd

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"math/rand/v2"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/rest"

	"github.com/flint-operator/flint-operator/client"
	"github.com/flint-operator/flint-operator/internal/cli/kube"
	"github.com/flint-operator/flint-operator/internal/gateway/access"
	"github.com/flint-operator/flint-operator/internal/pki"
	"github.com/flint-operator/flint-operator/internal/podport"
)

const (
	system      = kube.SystemNamespace
	serviceHost = "flint-gateway." + system + ".svc"
	gatewayPods = "app.kubernetes.io/name=flint-operator,app.kubernetes.io/component=gateway"
	// tokenSeconds is the shortest life that Kubernetes allows. A token opens one request.
	tokenSeconds = 600
)

// Commands returns tools, call and stdio. printJSON writes a value as the rest of the plugin does.
func Commands(flags *genericclioptions.ConfigFlags, streams genericiooptions.IOStreams, printJSON func(any) error) []*cobra.Command {
	o := &options{IOStreams: streams, flags: flags, printJSON: printJSON}
	commands := []*cobra.Command{o.toolsCommand(), o.callCommand(), o.stdioCommand()}
	for _, cmd := range commands {
		cmd.Flags().StringVar(&o.serviceAccount, "service-account", "default", "The service account to act as, in the same namespace")
		cmd.Flags().StringVar(&o.url, "gateway-url", "", "Reach the gateway at this https URL, and not through the API server")
	}
	return commands
}

type options struct {
	genericiooptions.IOStreams
	flags     *genericclioptions.ConfigFlags
	printJSON func(any) error

	serviceAccount, url, daemon string
}

// route is a way to the gateway.
type route struct {
	// url ends in the namespace.
	url   string
	token string
	tls   *tls.Config
	dial  func(ctx context.Context, network, addr string) (net.Conn, error)
}

func (o *options) route(ctx context.Context) (route, error) {
	cluster, err := kube.New(o.flags, rest.NoWarnings{})
	if err != nil {
		return route{}, err
	}
	issued, err := cluster.CoreV1().ServiceAccounts(cluster.Namespace).CreateToken(ctx, o.serviceAccount, &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{Audiences: []string{access.Audience}, ExpirationSeconds: new(int64(tokenSeconds))},
	}, metav1.CreateOptions{})
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		return route{}, fmt.Errorf("%w; name one in the namespace %s that you may make tokens for with --service-account", err, cluster.Namespace)
	} else if err != nil {
		return route{}, err
	}
	r := route{token: issued.Status.Token, tls: &tls.Config{RootCAs: x509.NewCertPool()}}
	base := "https://" + serviceHost
	if o.url == "" {
		r.dial, err = o.tunnel(ctx, cluster)
	} else {
		if base = strings.TrimRight(o.url, "/"); !strings.HasPrefix(base, "https://") {
			return route{}, fmt.Errorf("--gateway-url must look like https://%s", serviceHost)
		}
		// An ingress in front of the gateway has a public certificate.
		r.dial = new(net.Dialer).DialContext
		r.tls.RootCAs, err = x509.SystemCertPool()
	}
	if err != nil {
		return route{}, err
	}
	r.url = base + "/" + url.PathEscape(cluster.Namespace)

	authority, err := cluster.CoreV1().ConfigMaps(system).Get(ctx, "flint-ca", metav1.GetOptions{})
	if err != nil {
		return route{}, unreachable(err)
	}
	r.tls.RootCAs.AppendCertsFromPEM([]byte(authority.Data[pki.BundleFile]))
	return r, nil
}

// tunnel dials a replica by port-forward. TLS runs from here to the pod, so the
// API server sees neither the token nor the call.
func (o *options) tunnel(ctx context.Context, cluster *kube.Client) (func(context.Context, string, string) (net.Conn, error), error) {
	config, err := o.flags.ToRESTConfig()
	if err != nil {
		return nil, err
	}
	pods, err := cluster.CoreV1().Pods(system).List(ctx, metav1.ListOptions{LabelSelector: gatewayPods})
	if err != nil {
		return nil, unreachable(err)
	}
	ready := slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return !podport.Ready(&pod) })
	if len(ready) == 0 {
		return nil, fmt.Errorf(`no pod of the gateway is ready in %s; run "kubectl flint doctor"`, system)
	}
	pod, port := ready[rand.N(len(ready))], 0
	for _, named := range pod.Spec.Containers[0].Ports {
		if named.Name == "https" {
			port = int(named.ContainerPort)
		}
	}
	return func(context.Context, string, string) (net.Conn, error) {
		return podport.Dial(config, system, pod.Name, port)
	}, nil
}

func unreachable(err error) error {
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("%w; an administrator can let you reach the gateway with: kubectl create rolebinding NAME -n %s --role flint-gateway-tunnel --user YOU", err, system)
	}
	return fmt.Errorf("finding the gateway: %w", err)
}

func (o *options) addDaemonFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&o.daemon, "daemon", "", "Include the Tools of this FlintDaemon")
}

func (o *options) client(ctx context.Context) (*client.Client, error) {
	r, err := o.route(ctx)
	if err != nil {
		return nil, err
	}
	if o.daemon != "" {
		r.url += "/daemons/" + url.PathEscape(o.daemon)
	}
	// The gateway bounds every call, by a binding's callTimeout of up to an hour.
	return client.New(r.url, r.token, client.WithTLSConfig(r.tls), client.WithDialer(r.dial), client.WithTimeout(0))
}
