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

// redact removes secret in its usual escapings. It then removes every long piece
// of it, for a server that cut it short or escaped it in some other way.
func redact(text, secret string) string {
	const mark, piece = "[redacted]", 8
	quoted := quote(secret)
	for _, spelling := range []string{secret, string(quoted[1 : len(quoted)-1]), url.QueryEscape(secret), html.EscapeString(secret)} {
		text = strings.ReplaceAll(text, spelling, mark)
	}
	var clean strings.Builder
	hiddenTo := -1
	for i := range len(text) {
		if i+piece <= len(text) && strings.Contains(secret, text[i:i+piece]) {
			if i > hiddenTo {
				clean.WriteString(mark)
			}
			hiddenTo = i + piece
		} else if i >= hiddenTo {
			clean.WriteByte(text[i])
		}
	}
	return clean.String()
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
	clean := strings.Join(strings.Fields(s.redact(string(text[:min(len(text), 16<<10)]))), " ")
	if len(clean) > maxExcerptBytes {
		clean = strings.ToValidUTF8(clean[:maxExcerptBytes], "") + "…"
	}
	return strconv.Quote(clean)
}
