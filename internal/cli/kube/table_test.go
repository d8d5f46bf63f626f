package kube

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"
)

// An API server sends its first bookmark after a quiet minute, too long to wait for in a test.
func TestAWatchThatStartsWithABookmarkKeepsItsColumns(t *testing.T) {
	const (
		table   = `{"kind":"Table","apiVersion":"meta.k8s.io/v1","metadata":{"resourceVersion":"7"},%s}`
		columns = `"columnDefinitions":[{"name":"Name"},{"name":"Phase"}]`
	)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if !r.URL.Query().Has("watch") {
			fmt.Fprintf(w, table, columns)
			return
		}
		fmt.Fprintf(w, `{"type":"BOOKMARK","object":`+table+"}\n", columns)
		fmt.Fprintf(w, `{"type":"ADDED","object":`+table+"}\n", `"rows":[{"cells":["fetch-1","Pending"]}]`)
	}))
	defer server.Close()
	t.Setenv("KUBECONFIG", t.TempDir()+"/none")
	flags := genericclioptions.NewConfigFlags(true)
	flags.APIServer = &server.URL
	client, err := New(flags, rest.NoWarnings{})
	if err != nil {
		t.Fatal(err)
	}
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
