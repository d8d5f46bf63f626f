package kube

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"
)

func serve(t *testing.T, handler http.HandlerFunc) *Client {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	t.Setenv("KUBECONFIG", t.TempDir()+"/none")
	flags := genericclioptions.NewConfigFlags(true)
	flags.APIServer = &server.URL
	client, err := New(flags, rest.NoWarnings{})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func TestGrantedPutsTheLatestFirst(t *testing.T) {
	client := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"columnDefinitions":[{"name":"Name"},{"name":"Granted"}],"rows":[
			{"cells":["a","2027-01-31T09:00:00Z"]},{"cells":["b",null]},{"cells":["c","2027-02-01T08:00:00Z"]}]}`)
	})
	if got, err := client.Granted(t.Context(), "team", "fetch"); err != nil || !slices.Equal(got, []string{"c", "a"}) {
		t.Errorf("got %v, %v; want c, then a", got, err)
	}
}

// An API server sends its first bookmark after a quiet minute, too long to wait for in a test.
func TestAWatchThatStartsWithABookmarkKeepsItsColumns(t *testing.T) {
	const (
		table   = `{"kind":"Table","apiVersion":"meta.k8s.io/v1","metadata":{"resourceVersion":"7"},%s}`
		columns = `"columnDefinitions":[{"name":"Name"},{"name":"Phase"}]`
	)
	client := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if !r.URL.Query().Has("watch") {
			fmt.Fprintf(w, table, columns)
			return
		}
		fmt.Fprintf(w, `{"type":"BOOKMARK","object":`+table+"}\n", columns)
		fmt.Fprintf(w, `{"type":"ADDED","object":`+table+"}\n", `"rows":[{"cells":["fetch-1","Pending"]}]`)
	})
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	listing, err := client.Rows(ctx, "team", metav1.ListOptions{})
	if err != nil {
		t.Fatal(err)
	}
	var got Row
	err = listing.Follow(ctx, func(row Row) { got = row; stop() })
	if want := (Row{Name: "fetch-1", Phase: "Pending"}); got != want {
		t.Errorf("got %+v and %v, want %+v", got, err, want)
	}
}
