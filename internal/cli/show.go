package cli

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	"github.com/flint-operator/flint-operator/internal/cli/kube"
)

func (p *plugin) showCommand() *cobra.Command {
	var format format
	cmd := &cobra.Command{
		Use:   "show NAME",
		Short: "Show what a request asks for, its code, what changed, and the votes",
		Long: "Show what a request asks for, its code, what changed since the tool's last approved\n" +
			"version, the votes, and what is still needed. NAME is a request or a tool.",
		Example:           "  kubectl flint show fetch_weather\n  kubectl flint show fetch-weather-d87c8575585da3cab2423ce8e688df40 --color=always | less -R",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: p.completeRequests(),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			client, err := p.client()
			if err != nil {
				return err
			}
			request, _, err := resolve(ctx, client, args[0], toRead)
			if err != nil {
				return err
			}
			if format != "" {
				return format.print(p.Out, requestKind, request)
			}
			rows, err := p.layOut(ctx, client, withCode(ctx, client, request), p.Out)
			if err != nil {
				return err
			}
			_, err = fmt.Fprintln(p.Out, strings.Join(rows, "\n"))
			return err
		},
	}
	format.addFlag(cmd)
	return cmd
}

// layOut returns the rows that show request on w.
func (p *plugin) layOut(ctx context.Context, client *kube.Client, request *v1alpha1.ApprovalRequest, w io.Writer) ([]string, error) {
	versions, err := client.Versions(ctx, request.Namespace, request.Spec.Subject.Tool)
	if err != nil {
		return nil, fmt.Errorf("looking for earlier versions of %s: %w", request.Name, err)
	}
	return p.screen(w).Request(request, lastApproved(request, versions), time.Now()), nil
}
