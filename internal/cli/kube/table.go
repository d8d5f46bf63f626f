package kube

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
)

// Row is a request as the CRD's columns show it. A listing asks for these alone,
// since whole requests carry their code.
type Row struct {
	Namespace, Name, Tool, AsksFor, Phase, DecidedBy, Age, Daemon, Requester, Expires, Granted string
}

// Gone is the phase that a watch shows for a request that was deleted.
const Gone = "Deleted"

// pageSize keeps a listing to a few round trips.
const pageSize = 5000

// Listing is the rows of some requests at one moment.
type Listing struct {
	Rows []Row

	client    *Client
	namespace string
	options   metav1.ListOptions
	columns   []metav1.TableColumnDefinition
}

// Rows lists a namespace's requests, or all for "".
func (c *Client) Rows(ctx context.Context, namespace string, options metav1.ListOptions) (Listing, error) {
	listing := Listing{client: c, namespace: namespace, options: options}
	options.Limit = pageSize
	for {
		result := c.table(namespace, options).Do(ctx)
		if err := result.Error(); err != nil {
			return Listing{}, err
		}
		// Into would scan the answer once more to find its kind.
		data, _ := result.Raw()
		var page metav1.Table
		if err := json.Unmarshal(data, &page); err != nil {
			return Listing{}, err
		}
		listing.Rows = append(listing.Rows, rowsOf(&page)...)
		listing.columns, listing.options.ResourceVersion = page.ColumnDefinitions, page.ResourceVersion
		if options.Continue = page.Continue; page.Continue == "" {
			return listing, nil
		}
	}
}

// Follow hands over each row that changes after the listing. A deleted request has the phase Gone.
func (l Listing) Follow(ctx context.Context, handle func(Row)) error {
	start := func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
		options.Watch = true
		return l.client.table(l.namespace, options).Watch(ctx)
	}
	return Follow(ctx, start, l.options, func(event watch.Event) (bool, error) {
		table := event.Object.(*metav1.Table)
		// Only the first event of a watch names the columns, and that can be a bookmark, which does not come here.
		table.ColumnDefinitions = l.columns
		for _, row := range rowsOf(table) {
			if event.Type == watch.Deleted {
				row.Phase = Gone
			}
			handle(row)
		}
		return false, nil
	})
}

func (c *Client) table(namespace string, options metav1.ListOptions) *rest.Request {
	include := metav1.IncludeNone
	if namespace == metav1.NamespaceAll {
		include = metav1.IncludeMetadata // no column has the namespace
	}
	return c.rest.Get().Namespace(namespace).Resource("approvalrequests").
		VersionedParams(&options, c.parameters).Param("includeObject", string(include)).
		SetHeader("Accept", "application/json;as=Table;v=v1;g=meta.k8s.io")
}

func rowsOf(table *metav1.Table) []Row {
	rows := make([]Row, len(table.Rows))
	for name, field := range map[string]func(*Row) *string{
		"Name":       func(r *Row) *string { return &r.Name },
		"Tool":       func(r *Row) *string { return &r.Tool },
		"Asks for":   func(r *Row) *string { return &r.AsksFor },
		"Phase":      func(r *Row) *string { return &r.Phase },
		"Decided by": func(r *Row) *string { return &r.DecidedBy },
		"Age":        func(r *Row) *string { return &r.Age },
		"Daemon":     func(r *Row) *string { return &r.Daemon },
		"Requester":  func(r *Row) *string { return &r.Requester },
		"Expires":    func(r *Row) *string { return &r.Expires },
		"Granted":    func(r *Row) *string { return &r.Granted },
	} {
		column := slices.IndexFunc(table.ColumnDefinitions, func(c metav1.TableColumnDefinition) bool {
			return strings.EqualFold(c.Name, name)
		})
		for i, row := range table.Rows {
			if column >= 0 && column < len(row.Cells) {
				*field(&rows[i]), _ = row.Cells[column].(string)
			}
		}
	}
	for i, row := range table.Rows {
		var object struct {
			Metadata struct{ Namespace string }
		}
		if json.Unmarshal(row.Object.Raw, &object) == nil {
			rows[i].Namespace = object.Metadata.Namespace
		}
	}
	return rows
}
