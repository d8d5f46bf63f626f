package gateway

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/flint-operator/flint-operator/client"
	"github.com/flint-operator/flint-operator/internal/gateway/upstream"
)

const (
	defaultFindLimit, maxFindLimit = 5, 20

	maxQueryWords = 32
)

// matches are the bindings' tools that fit a search, best first.
type matches struct {
	entries []client.FindEntry
	limit   int
}

func (q *request) find(query string, limit int) (matches, *client.Error) {
	found := matches{limit: cmp.Or(limit, defaultFindLimit)}
	if strings.TrimSpace(query) == "" || found.limit < 1 || found.limit > maxFindLimit {
		return found, notRun(client.CodeInvalidArguments, "a search needs a query, and its limit is from 1 to %d", maxFindLimit)
	}
	shelf, refusal := q.shelf()
	words := strings.FieldsFunc(strings.ToLower(query), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	words = words[:min(len(words), maxQueryWords)]
	for _, tool := range shelf.tools {
		if score := score(words, tool.Name, tool.Description); score > 0 {
			found.entries = append(found.entries, client.FindEntry{
				Name: tool.Name, Description: tool.Description, State: client.StateActive, Library: client.LibraryUser, Score: score,
			})
		}
	}
	slices.SortStableFunc(found.entries, func(a, b client.FindEntry) int { return cmp.Compare(b.Score, a.Score) })
	found.entries = found.entries[:min(len(found.entries), found.limit)]
	return found, refusal
}

// score is from 0 to 1: the share of words that a tool has, where one that is
// only in its description counts half.
func score(words []string, name, description string) float64 {
	description = strings.ToLower(description)
	var sum float64
	for _, word := range words {
		if strings.Contains(name, word) {
			sum++
		} else if strings.Contains(description, word) {
			sum += 0.5
		}
	}
	return sum / float64(max(len(words), 1))
}

// merge puts the matches among a daemon's, and keeps the order of each.
func (m matches) merge(theirs []jsontext.Value) []jsontext.Value {
	var merged []jsontext.Value
	ours, limit := m.entries, max(m.limit, len(theirs))
	for _, entry := range theirs {
		var scored struct {
			Score float64 `json:"score"`
		}
		_ = json.Unmarshal(entry, &scored, upstream.Lenient) // With no score it goes last.
		for ; len(ours) > 0 && ours[0].Score > scored.Score; ours = ours[1:] {
			merged = append(merged, marshal(ours[0]))
		}
		merged = append(merged, entry)
	}
	merged = append(merged, marshalEach(ours)...)
	return merged[:min(len(merged), limit)]
}
