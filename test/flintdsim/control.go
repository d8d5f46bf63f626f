package flintdsim

import (
	"encoding/json"
	"net/http"
)

// The arguments of the controls that take more than one.
type (
	createManyArgs struct {
		Tool Tool
		N    int
	}
	restoreArgs struct {
		Name string
		N    int
	}
	failExamplesArgs struct{ Name, Reason string }
)

// ControlHandler serves the daemon's controls to a [Remote]. It asks for no
// token, and whoever reaches it can set one: keep it inside the test's network.
func (d *Daemon) ControlHandler() http.Handler {
	mux := http.NewServeMux()
	for name, handler := range map[string]http.HandlerFunc{
		"SetToken":      command(d.SetToken),
		"Create":        control(d.Create),
		"CreateMany":    control(func(a createManyArgs) (none, error) { return none{}, d.CreateMany(a.Tool, a.N) }),
		"Edit":          control(d.Edit),
		"Restore":       control(func(a restoreArgs) (Row, error) { return d.Restore(a.Name, a.N) }),
		"Retire":        control(d.Retire),
		"Verify":        control(d.Verify),
		"Hang":          command(d.Hang),
		"HoldExamples":  command(d.HoldExamples),
		"SlowExamples":  command(d.SlowExamples),
		"LoseAnswers":   command(d.LoseAnswers),
		"FailExamples":  command(func(a failExamplesArgs) { d.FailExamples(a.Name, a.Reason) }),
		"FillActiveCap": command(d.FillActiveCap),
		"RebuildIndex":  command(d.RebuildIndex),
		"Row":           query(d.Row),
		"Rows":          query(d.Rows),
		"Decisions":     query(d.Decisions),
		"Runs":          query(d.Runs),
		"Requests":      query(d.Requests),
	} {
		mux.Handle("POST /"+name, handler)
	}
	return http.NewCrossOriginProtection().Handler(mux)
}

type none struct{}

func control[In, Out any](run func(In) (Out, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var in In
		var out Out
		err := json.NewDecoder(r.Body).Decode(&in)
		if err == nil {
			out, err = run(in)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(encode(out)) // a caller that has gone needs no answer
	}
}

func query[In, Out any](run func(In) Out) http.HandlerFunc {
	return control(func(in In) (Out, error) { return run(in), nil })
}

func command[In any](run func(In)) http.HandlerFunc {
	return query(func(in In) none {
		run(in)
		return none{}
	})
}
