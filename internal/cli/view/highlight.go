package view

import (
	"strings"

	"github.com/alecthomas/chroma/v2"
)

// The lexers are defined here because chroma's own package parses hundreds of them at
// every start, and because a reviewer needs to spot ctx, a tool's only way out.
// No rule can backtrack far, whatever an agent writes.
var (
	javaScript = chroma.MustNewLexer(&chroma.Config{}, func() chroma.Rules {
		return chroma.Rules{
			"root": {
				// A comment also ends at CR, U+2028 and U+2029: what follows them runs.
				{Pattern: `//[^\n\r\u2028\u2029]*`, Type: chroma.Comment},
				{Pattern: `/\*[\s\S]*?(\*/|\z)`, Type: chroma.Comment},
				{Pattern: `"`, Type: chroma.String, Mutator: chroma.Push(`"`)},
				{Pattern: `'`, Type: chroma.String, Mutator: chroma.Push(`'`)},
				{Pattern: "`", Type: chroma.String, Mutator: chroma.Push("template")},
				{Pattern: `(?<=[(,=:!&|?;] ?)/(?>[^/\\\[\n\r]+|\\.|\[(?>[^\]\\\n\r]+|\\.){0,64}\]?){0,64}/?`, Type: chroma.String},
				{Pattern: `ctx\b(\.\w+)*|(arguments|eval|Function|globalThis|import|require)\b`, Type: chroma.NameBuiltin},
				{Pattern: `(async|await|break|case|catch|class|const|continue|default|delete|do|else|false|finally|for|function|` +
					`if|in|instanceof|let|new|null|of|return|switch|this|throw|true|try|typeof|undefined|var|while|yield)\b`, Type: chroma.Keyword},
				{Pattern: `\d[\w.]*`, Type: chroma.Number},
				{Pattern: "[\\w$]+|[^\\w$/\"'`{}]+|[/{}]", Type: chroma.Text},
			},
			`"`: quoted(`"`),
			`'`: quoted(`'`),
			"template": {
				{Pattern: "`", Type: chroma.String, Mutator: chroma.Pop(1)},
				{Pattern: `\$\{`, Type: chroma.Text, Mutator: chroma.Push("braces")},
				{Pattern: "[^`\\\\$]+|\\\\[\\s\\S]?|\\$", Type: chroma.String},
			},
			"braces": {
				{Pattern: `\{`, Type: chroma.Text, Mutator: chroma.Push("braces")},
				{Pattern: `\}`, Type: chroma.Text, Mutator: chroma.Pop(1)},
				chroma.Include("root"),
			},
		}
	})
	// programText is the YAML that says what a binding runs.
	programText = chroma.MustNewLexer(&chroma.Config{}, func() chroma.Rules {
		return chroma.Rules{`"`: quoted(`"`), "root": {
			{Pattern: `^\w+(?=:)`, Type: chroma.Keyword},
			{Pattern: `"`, Type: chroma.String, Mutator: chroma.Push(`"`)},
			{Pattern: `[^"\n]+|\n`, Type: chroma.Text},
		}}
	})
)

// quoted is the inside of a string. One pattern for a whole string would be slow on many escapes.
func quoted(quote string) []chroma.Rule {
	return []chroma.Rule{
		{Pattern: `[^\\\n\r` + quote + `]+|\\[\s\S]?`, Type: chroma.String},
		{Pattern: `[\s\S]`, Type: chroma.String, Mutator: chroma.Pop(1)},
	}
}

// Comments are not faint: a lexer can be fooled, and nothing must be easy to overlook.
var tokenStyles = map[chroma.TokenType]Style{
	chroma.Comment: cyan, chroma.String: Yellow, chroma.Keyword: blue, chroma.Number: cyan, chroma.NameBuiltin: Bold + ";" + magenta,
}

// highlight splits code into lines of styled spans. Without colour it skips the lexer.
func (s Screen) highlight(lexer chroma.Lexer, code string) [][]span {
	tokens := chroma.Literator(chroma.Token{Type: chroma.Text, Value: code})
	if s.Color {
		// The default options would turn CR into LF.
		if lexed, err := chroma.Coalesce(lexer).Tokenise(&chroma.TokeniseOptions{State: "root"}, code); err == nil {
			tokens = lexed
		}
	}
	lines := [][]span{nil}
	for token := range tokens.Stdlib() {
		for text := range strings.Lines(token.Value) {
			text, ended := strings.CutSuffix(text, "\n")
			lines[len(lines)-1] = append(lines[len(lines)-1], span{tokenStyles[token.Type], text})
			if ended {
				lines = append(lines, nil)
			}
		}
	}
	if strings.HasSuffix(code, "\n") {
		lines = lines[:len(lines)-1]
	}
	return lines
}
