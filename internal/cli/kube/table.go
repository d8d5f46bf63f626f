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
	Namespace, Name, Tool, AsksFor, Phase, DecidedBy, Age, Daemon, Requester, Expires string
}

// Gone is the phase that a watch shows for a request that was deleted.
const Gone = "Deleted"

// pageSize keeps a listing to a few round trips.
const pageSize = 5000

// Rows lists a namespace's requests, or all for "", and returns the resource version to watch from.
func (c *Client) Rows(ctx context.Context, namespace string, options metav1.ListOptions) ([]Row, string, error) {
	var rows []Row
	options.Limit = pageSize
	for {
		result := c.table(namespace, options).Do(ctx)
		if err := result.Error(); err != nil {
			return nil, "", err
		}
		// Into would scan the answer once more to find its kind.
		data, _ := result.Raw()
		var page metav1.Table
		if err := json.Unmarshal(data, &page); err != nil {
			return nil, "", err
		}
		rows = append(rows, rowsOf(&page)...)
		if options.Continue = page.Continue; page.Continue == "" {
			return rows, page.ResourceVersion, nil
		}
	}
}

// FollowRows hands over each row that changes after options.ResourceVersion.
// A deleted request has the phase Gone.
func (c *Client) FollowRows(ctx context.Context, namespace string, options metav1.ListOptions, handle func(Row)) error {
	start := func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
		options.Watch = true
		return c.table(namespace, options).Watch(ctx)
	}
	var columns []metav1.TableColumnDefinition
	return Follow(ctx, start, options, func(event watch.Event) (bool, error) {
		table, ok := event.Object.(*metav1.Table)
		if !ok {
			return false, nil
		}
		// Only the first event of a watch names the columns.
		if len(table.ColumnDefinitions) > 0 {
			columns = table.ColumnDefinitions
		}
		table.ColumnDefinitions = columns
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
