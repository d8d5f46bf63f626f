package client

import (
	"encoding/json"
	"errors"
	"html"
	"net/url"
	"strconv"
	"strings"
)

const maxExcerptBytes = 160

// secrets are what a request held that must be removed from any text in which a
// server may have echoed it: the token, and the value of a Connection.
type secrets [2]string

func (s secrets) redact(text string) string {
	for _, secret := range s {
		if secret != "" {
			text = redact(text, secret)
		}
	}
	return text
}

func redact(text, token string) string {
	quoted := strconv.Quote(token)
	quoted = quoted[1 : len(quoted)-1]
	for _, spelling := range []string{
		token, quoted, strings.ReplaceAll(quoted, "/", `\/`),
		url.QueryEscape(token), url.PathEscape(token), html.EscapeString(token),
	} {
		text = strings.ReplaceAll(text, spelling, "[redacted]")
	}
	return text
}

func (s secrets) redactValue(value any) any {
	switch v := value.(type) {
	case string:
		return s.redact(v)
	case json.Number:
		if clean := s.redact(string(v)); clean != string(v) {
			return clean
		}
	case []any:
		for i := range v {
			v[i] = s.redactValue(v[i])
		}
	case map[string]any:
		clean := make(map[string]any, len(v))
		for key, member := range v {
			clean[s.redact(key)] = s.redactValue(member)
		}
		return clean
	}
	return value
}

// redactError keeps err's chain unless it shows the token, as it does when
// net/http quotes a malformed answer.
func (s secrets) redactError(err error) error {
	if clean := s.redact(err.Error()); clean != err.Error() {
		return errors.New(clean)
	}
	return err
}

// excerpt quotes the start of a server's text on one line. It redacts before it
// cuts, or the cut could leave the first part of a token.
func (s secrets) excerpt(text []byte) string {
	clean := strings.Join(strings.Fields(s.redact(string(text[:min(len(text), 1<<20)]))), " ")
	if len(clean) > maxExcerptBytes {
		clean = strings.ToValidUTF8(clean[:maxExcerptBytes], "") + "…"
	}
	return strconv.Quote(clean)
}
