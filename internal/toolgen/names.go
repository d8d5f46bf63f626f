package toolgen

import (
	"go/build/constraint"
	"go/doc"
	"go/token"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/flint-operator/flint-operator/internal/listing"
)

// scope is the set of Go names that are taken in one place.
type scope map[string]bool

// free returns name, or name with the first free number after it.
func (s scope) free(name string, avoid ...string) string {
	free := name
	for n := 2; s[free] || slices.Contains(avoid, free); n++ {
		free = name + strconv.Itoa(n)
	}
	return free
}

// claim takes the name that free returns.
func (s scope) claim(name string, avoid ...string) string {
	name = s.free(name, avoid...)
	s[name] = true
	return name
}

// claimAll names identities. All that would share a name get their module's in
// front, so a new declaration never takes over the name of an old one.
func (s scope) claimAll(identities []string) map[string]string {
	short := func(identity string) string {
		_, name := listing.Split(identity)
		return exported(name)
	}
	wanted := map[string]int{}
	for _, identity := range identities {
		wanted[short(identity)]++
	}
	names := map[string]string{}
	for _, identity := range identities {
		if name := short(identity); wanted[name] == 1 && !s[name] {
			names[identity] = s.claim(name)
		}
	}
	for _, identity := range identities {
		if names[identity] == "" {
			names[identity] = s.claim(exported(identity))
		}
	}
	return names
}

var initialisms = []string{"API", "CPU", "DNS", "HTML", "HTTP", "ID", "IP", "JSON", "SQL", "TLS", "URI", "URL", "UUID", "XML"}

func words(name string) []string {
	return strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

func capitalized(words []string) string {
	var b strings.Builder
	for _, word := range words {
		runes := []rune(word)
		if upper := strings.ToUpper(word); slices.Contains(initialisms, upper) {
			runes = []rune(upper)
		}
		runes[0] = unicode.ToUpper(runes[0])
		b.WriteString(string(runes))
	}
	return b.String()
}

// exported turns user_id into UserID, and 2fa into X2fa.
func exported(name string) string {
	name = capitalized(words(name))
	if !token.IsExported(name) {
		return "X" + name
	}
	return name
}

// unexported turns user_id into userID, and type into typeArg.
func unexported(name string) string {
	parts := words(name)
	if len(parts) == 0 || unicode.IsDigit([]rune(parts[0])[0]) {
		parts = slices.Insert(parts, 0, "arg")
	}
	name = parts[0] + capitalized(parts[1:])
	if token.IsKeyword(name) || doc.IsPredeclared(name) || name == "context" || name == "toolkit" {
		return name + "Arg"
	}
	return name
}

func unprintable(r rune) bool { return !unicode.IsGraphic(r) && r != '\t' && r != '\u200d' }

// comment writes paragraphs as a comment that stays one, whatever they say.
func comment(paragraphs ...string) string {
	var b strings.Builder
	for _, p := range paragraphs {
		if p = strings.TrimSpace(p); p != "" && b.Len() > 0 {
			b.WriteString("//\n")
		}
		for line := range strings.Lines(p) {
			line = strings.TrimRightFunc(line, unicode.IsSpace)
			// gofmt would lift a +build line to the top of the file, where it takes effect.
			if strings.ContainsFunc(line, unprintable) || constraint.IsPlusBuild("// "+line) {
				line = strconv.Quote(line)
			}
			b.WriteString("// " + line + "\n")
		}
	}
	return b.String()
}

// literal writes s as a Go string, in backquotes if that shows all of it.
func literal(s string) string {
	if strconv.CanBackquote(s) && !strings.ContainsFunc(s, unprintable) {
		return "`" + s + "`"
	}
	return strconv.Quote(s)
}
