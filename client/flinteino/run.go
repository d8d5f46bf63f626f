package flinteino

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/cloudwego/eino/components/tool"
	"github.com/cloudwego/eino/schema"
	"github.com/eino-contrib/jsonschema"

	"github.com/flint-operator/flint-operator/client"
)

// spareSlots is how many new Tools one run can take on. flintd lists at most 30 at a time.
const spareSlots = 128

// run is the Tools of one run of an agent.
//
// eino fixes a run's tools when it starts, but asks each for its name again at
// every step. So a run starts with spare slots and names one for each new Tool.
// Such a Tool then has the same middleware, callbacks and events as any other,
// none of which a call to eino's handler for unknown tools gets.
type run struct {
	client *client.Client
	meta   client.Meta
	// taken holds the names of the agent's own tools.
	taken map[string]bool
	named map[string]*slot
	spare []*slot
}

// slot is an eino tool that stands for at most one Tool, ever.
type slot struct {
	run  *run
	info atomic.Pointer[schema.ToolInfo]
}

func (r *run) list(ctx context.Context) ([]*schema.ToolInfo, error) {
	tools, err := r.client.Tools(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing flintd's Tools: %w", err)
	}
	infos := make([]*schema.ToolInfo, len(tools))
	for i, t := range tools {
		infos[i] = &schema.ToolInfo{Name: client.ExportName(t.Name), Desc: t.Description, ParamsOneOf: parameters(t.Parameters)}
		if r.taken[infos[i].Name] {
			return nil, fmt.Errorf("the agent and flintd both have a tool named %q; rename the agent's", infos[i].Name)
		}
	}
	return infos, nil
}

// parameters falls back to any object for a schema that eino's types cannot hold,
// so that one Tool cannot stop every agent. The daemon still checks the arguments.
func parameters(text json.RawMessage) *schema.ParamsOneOf {
	parsed := new(jsonschema.Schema)
	if json.Unmarshal(text, parsed) != nil {
		parsed = &jsonschema.Schema{Type: "object"}
	}
	return schema.NewParamsOneOfByJSONSchema(parsed)
}

// open returns the run's slots, with one named for each of listed.
func (r *run) open(listed []*schema.ToolInfo) []tool.BaseTool {
	tools := make([]tool.BaseTool, len(listed)+spareSlots)
	r.named, r.spare = make(map[string]*slot, len(listed)), make([]*slot, len(tools))
	for i := range tools {
		s := &slot{run: r}
		// No Tool's name starts with a digit, so these cannot clash.
		s.info.Store(&schema.ToolInfo{Name: fmt.Sprintf("fl_%d", i)})
		tools[i], r.spare[i] = s, s
	}
	r.offer(listed)
	return tools
}

// offer gives each of listed a slot, and returns those that have one.
func (r *run) offer(listed []*schema.ToolInfo) []*schema.ToolInfo {
	var offered []*schema.ToolInfo
	for _, info := range listed {
		if r.named[info.Name] == nil && len(r.spare) > 0 {
			r.named[info.Name], r.spare = r.spare[0], r.spare[1:]
		}
		if s := r.named[info.Name]; s != nil {
			s.info.Store(info)
			offered = append(offered, info)
		}
	}
	return offered
}

func (s *slot) Info(context.Context) (*schema.ToolInfo, error) { return s.info.Load(), nil }

func (s *slot) InvokableRun(ctx context.Context, args string, _ ...tool.Option) (string, error) {
	if args = strings.TrimSpace(args); args == "" {
		args = "{}"
	}
	result, err := s.run.client.Call(ctx, client.ImportName(s.info.Load().Name), json.RawMessage(args), s.run.meta)
	switch {
	case errors.Is(err, client.CodeTransportFailed):
		return "", err
	case err != nil:
		return err.Error(), nil
	}
	return string(result.Result), nil
}
