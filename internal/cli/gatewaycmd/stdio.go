package gatewaycmd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"

	"github.com/coder/websocket"
	"github.com/spf13/cobra"

	"github.com/flint-operator/flint-operator/client"
	"github.com/flint-operator/flint-operator/internal/gateway/pipe"
)

func (o *options) stdioCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "stdio BINDING",
		Short: "Put a fresh process of a ToolBinding on standard input and output",
		Long: "Put a fresh process of a ToolBinding on standard input and output, byte for byte.\n" +
			"The service account needs the verb \"attach\" on the binding. The process's standard error is in its pod's log.",
		Example:           `  flow run --tool './tools.*=kubectl flint stdio search --service-account agent'`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			conn := new(batchedConn)
			ws, err := o.attach(cmd.Context(), args[0], conn)
			if err != nil {
				return err
			}
			defer func() { _ = ws.CloseNow() }()
			return copyStreams(cmd.Context(), ws, batchedInput{o.In, conn}, o.Out)
		},
	}
}

// attach opens the stream over conn, which it connects.
func (o *options) attach(ctx context.Context, binding string, conn *batchedConn) (*websocket.Conn, error) {
	r, err := o.route(ctx)
	if err != nil {
		return nil, err
	}
	dial := func(ctx context.Context, network, address string) (_ net.Conn, err error) {
		conn.Conn, err = r.dial(ctx, network, address)
		return conn, err
	}
	ws, resp, err := websocket.Dial(ctx, r.url+"/bindings/"+url.PathEscape(binding)+"/stdio", &websocket.DialOptions{
		Subprotocols: []string{pipe.Subprotocol},
		HTTPHeader:   http.Header{"Authorization": {"Bearer " + r.token}},
		HTTPClient: &http.Client{
			Transport:     &http.Transport{TLSClientConfig: r.tls, DialContext: dial},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	})
	var answer struct{ Error *client.Error }
	if err != nil && resp != nil && json.NewDecoder(resp.Body).Decode(&answer) == nil && answer.Error != nil {
		return nil, answer.Error
	}
	return ws, err
}

// copyStreams returns when the process's output has ended, whether or not our input has.
func copyStreams(ctx context.Context, ws *websocket.Conn, in io.Reader, out io.Writer) error {
	// A connection that fails here fails the read below too, and with its reason.
	go func() { _ = pipe.Send(ctx, ws, in) }()
	err := pipe.Receive(ctx, ws, out)
	if closed, ok := errors.AsType[websocket.CloseError](err); ok {
		return fmt.Errorf("the gateway ended the stream: %s", closed.Reason)
	} else if err != nil {
		return fmt.Errorf("the stream broke, and calls under way may have run: %w", err)
	}
	_ = ws.Close(websocket.StatusNormalClosure, "")
	return nil
}
