package client

import (
	"errors"
	"fmt"
	"strings"
)

// MalformedRowsError comes with the good rows of a list in which some could not be read.
type MalformedRowsError struct {
	Rows []MalformedRow
}

// MalformedRow is a row that could not be read, with those of its fields that could.
type MalformedRow struct {
	// Index is the row's place in the daemon's list, from 0.
	Index             int
	ID, Tool, Library string
	Status            ApprovalStatus
	Reason            string
}

// Error names the first few rows.
func (e *MalformedRowsError) Error() string {
	const shown = 3
	var text strings.Builder
	fmt.Fprintf(&text, "%d of the daemon's approvals cannot be read", len(e.Rows))
	for _, row := range e.Rows[:min(shown, len(e.Rows))] {
		fmt.Fprintf(&text, "; row %d (id %.64q, tool %.64q): %s", row.Index, row.ID, row.Tool, row.Reason)
	}
	if len(e.Rows) > shown {
		fmt.Fprintf(&text, "; and %d more", len(e.Rows)-shown)
	}
	return text.String()
}

// decodeRows reads the list in one pass. It is polled every second and can run
// to megabytes, where encoding/json is several times slower.
func decodeRows(a *answer) (rows []Approval, malformed []MalformedRow, err error) {
	const typicalRowBytes = 400
	// A real row is never under 100 bytes. Without a bound, "[1,1,1,…]" would take
	// fifty times its size in memory.
	mostMalformed := 100 + len(a.body)/100
	list, err := a.open("approvals", func(i int) int {
		if at(a.body, i) != '[' {
			return skipValue(a.body, i, 1)
		}
		rows, malformed = make([]Approval, 0, len(a.body)/typicalRowBytes), nil
		return walkArray(a.body, i, 1, func(i int) int {
			if len(malformed) > mostMalformed {
				return skipValue(a.body, i, 2)
			}
			row, end, why := decodeRow(a.body, i)
			if why == nil {
				rows = append(rows, row)
				return end
			}
			malformed = append(malformed, MalformedRow{
				Index: len(rows) + len(malformed), Reason: why.Error(),
				ID: a.secrets.redact(row.ID), Tool: a.secrets.redact(row.Tool), Library: a.secrets.redact(row.Library),
				Status: ApprovalStatus(a.secrets.redact(string(row.Status))),
			})
			return end
		})
	})
	switch {
	case err != nil:
	case list[0] != '[':
		err = a.misshapen("approvals", errors.New("it is no list"))
	case len(malformed) > mostMalformed:
		err = a.misshapen("approvals", fmt.Errorf("more than %d of its items are no rows", mostMalformed))
	}
	return rows, malformed, err
}

func decodeRow(b []byte, i int) (row Approval, end int, why error) {
	if at(b, i) != '{' {
		return row, skipValue(b, i, 2), errors.New("it is no object")
	}
	hasManifest := false
	end = walkObject(b, i, 2, func(quoted []byte, i int) int {
		end := skipValue(b, i, 3)
		if end == bad {
			return bad
		}
		key, value := unquote(quoted), b[i:end]
		switch field := row.textField(key); {
		case string(key) == "manifest":
			row.Manifest, hasManifest = decodeManifest(value)
		case field == nil || isNull(value):
		case value[0] == '"':
			*field = string(unquote(value))
		default:
			why = fmt.Errorf("its %q is no string", key)
		}
		return end
	})
	if why == nil {
		why = row.check()
	}
	if why == nil && !hasManifest {
		why = errors.New(`its "manifest" is missing or of the wrong shape`)
	}
	return row, end, why
}

// decodeManifest takes a valid JSON value.
func decodeManifest(value []byte) (m Manifest, ok bool) {
	ok = true
	end := walkObject(value, 0, 0, func(key []byte, i int) int {
		end := skipValue(value, i, 1)
		member, fits := value[i:end], true
		switch string(unquote(key)) {
		case "fs":
			m.FS, fits = textOf(member), isString(member)
		case "hosts":
			m.Hosts, fits = decodeStrings(member)
		case "connections":
			m.Connections, fits = decodeStrings(member)
		case "exec":
			m.Exec = string(member) == "true"
			fits = m.Exec || string(member) == "false"
		}
		ok = ok && (fits || isNull(member))
		return end
	})
	return m, ok && end != bad
}

func decodeStrings(list []byte) (texts []string, ok bool) {
	end := walkArray(list, 0, 0, func(i int) int {
		if list[i] != '"' {
			return bad
		}
		end := skipString(list, i)
		texts = append(texts, textOf(list[i:end]))
		return end
	})
	return texts, end != bad
}

func (a *Approval) textField(key []byte) *string {
	switch string(key) {
	case "id":
		return &a.ID
	case "tool":
		return &a.Tool
	case "library":
		return &a.Library
	case "version":
		return (*string)(&a.Version)
	case "manifestHash":
		return &a.ManifestHash
	case "bodyDigest":
		return &a.BodyDigest
	case "summary":
		return &a.Summary
	case "status":
		return (*string)(&a.Status)
	case "requester":
		return (*string)(&a.Requester)
	case "requestedAt":
		return (*string)(&a.RequestedAt)
	case "decidedBy":
		return (*string)(&a.DecidedBy)
	case "decidedAt":
		return (*string)(&a.DecidedAt)
	case "note":
		return (*string)(&a.Note)
	}
	return nil
}
