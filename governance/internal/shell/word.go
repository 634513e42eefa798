package shell

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// A word is one argument, after expansion.
type word struct {
	text   string
	opaque bool   // it is known only when the line runs, and may be many words
	found  *found // it is a file that find or fd comes upon
}

// found are the files that a search for names may give.
type found struct {
	roots []string
	only  string // a glob that their base names match, if known
}

func (w word) unknown() bool { return w.opaque || w.found != nil }

const globChars = "*?["

// expands reports whether a word may hold a glob or braces.
func expands(w *syntax.Word) bool {
	return slices.ContainsFunc(w.Parts, func(part syntax.WordPart) bool {
		lit, ok := part.(*syntax.Lit)
		return ok && strings.ContainsAny(lit.Value, globChars+"{") && lit.Value != "{}" && (lit.Value != "[" || len(w.Parts) > 1)
	})
}

func (j *judge) words(from []*syntax.Word, dir string) []word {
	words := make([]word, 0, len(from))
	for i, w := range from {
		if !j.spend(1) {
			return append(words, word{opaque: true})
		}
		if text, ok := j.message(from[:i], w); ok {
			words = append(words, word{text: text})
			continue
		}
		text, known := j.join(w.Parts, false, dir)
		switch {
		case !known:
			words = append(words, word{opaque: true})
		case expands(w):
			words = append(words, j.expand(w, text, dir)...)
		default:
			words = append(words, word{text: text})
		}
	}
	return words
}

// join gives the text of a word's parts, if it can be known, and judges the commands inside them.
func (j *judge) join(parts []syntax.WordPart, quoted bool, dir string) (_ string, known bool) {
	if len(parts) == 1 {
		return j.part(parts, 0, quoted, dir)
	}
	var all strings.Builder
	known = true
	for i := range parts {
		text, ok := j.part(parts, i, quoted, dir)
		all.WriteString(text)
		known = known && ok
	}
	return all.String(), known
}

func (j *judge) part(parts []syntax.WordPart, i int, quoted bool, dir string) (_ string, known bool) {
	switch part := parts[i].(type) {
	case *syntax.Lit:
		if quoted || i > 0 || !strings.HasPrefix(part.Value, "~") {
			return unescape(part.Value, quoted), true
		}
		mine := strings.HasPrefix(part.Value, "~/") || part.Value == "~" && len(parts) == 1
		return j.at.Home + unescape(part.Value[1:], false), mine && j.at.Home != ""
	case *syntax.SglQuoted:
		// sh keeps the dollar, and ends the word at a quote that bash takes for an escaped one.
		j.Unclear = j.Unclear || part.Dollar
		j.Untold = j.Untold || part.Dollar && strings.Contains(part.Value, "'")
		return part.Value, !part.Dollar || !strings.Contains(part.Value, `\`)
	case *syntax.DblQuoted:
		text, known := j.join(part.Parts, true, dir)
		return text, known && !part.Dollar
	case *syntax.ParamExp:
		if i+1 < len(parts) && part.Short { // zsh reads $x[1] and $x:h as one expansion
			next, ok := parts[i+1].(*syntax.Lit)
			j.Unclear = j.Unclear || ok && strings.IndexAny(next.Value, "[:") == 0 && next.Value != ":" && !strings.HasPrefix(next.Value, ": ")
		}
		text, known := j.variable(part, dir)
		return text, known && (quoted || text != "" && !strings.ContainsAny(text, globChars+" \t\n\\("))
	case *syntax.CmdSubst:
		j.Unclear = j.Unclear || part.TempFile || part.ReplyVar
		j.substitute(part.Stmts)
		return "", false
	case *syntax.ProcSubst:
		j.lingers = true
		j.substitute(part.Stmts)
		return "/dev/stdin", len(parts) == 1 && part.Op == syntax.CmdIn
	default:
		j.unclear(part)
		_, isPattern := part.(*syntax.ExtGlob) // whose inside is not parsed
		j.Untold = j.Untold || isPattern
		return "", false
	}
}

func (j *judge) substitute(stmts []*syntax.Stmt) {
	outer, dirs := j.flow, j.dirs
	j.flow = flow{nested: true}
	j.depth++
	j.list(stmts)
	j.depth--
	j.flow, j.dirs = outer, dirs
}

// variable knows a few values. The others may be secrets, so a line that uses one is unclear.
func (j *judge) variable(p *syntax.ParamExp, dir string) (_ string, known bool) {
	if p.Param == nil || p.Excl || p.Length || p.Width || p.Index != nil || p.Slice != nil || p.Repl != nil || p.Names != 0 || p.Exp != nil {
		j.unclear(p)
		return "", false
	}
	name := p.Param.Value
	if value, ok := j.vars[name]; ok {
		return value, true
	}
	switch name {
	case "HOME":
		return j.at.Home, j.at.Home != ""
	case "PWD":
		return dir, dir != ""
	case "?", "PATH", "USER", "SHELL":
	default:
		j.Unclear = true
	}
	return "", false
}

func unescape(text string, quoted bool) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	plain := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && (!quoted || strings.IndexByte("$`\"\\", text[i+1]) >= 0) {
			i++
		}
		plain = append(plain, text[i])
	}
	return string(plain)
}

// expand applies braces and globs to a word whose parts are all known.
func (j *judge) expand(w *syntax.Word, text, dir string) []word {
	opaque := []word{{opaque: true}}
	braces := strings.Count(text, "{")
	// Shells differ over these, or they could make millions of words.
	exotic := len(text) > 512 || braces > 2 || strings.Count(text, ",") > 32 || braces > 0 && strings.Contains(text, "..") ||
		strings.Contains(text, "**") || strings.Contains(text, "[") && strings.ContainsAny(text, "=:^") || strings.Contains(text, "[.")
	// The library takes .. by its spelling, where the kernel follows links, and some shells let .* match it.
	climbs := strings.Contains(strings.TrimLeft(text, "./"), "..") || strings.Contains(text, ".*/") || strings.Contains(text, ".?")
	if exotic || climbs || slices.ContainsFunc(w.Parts, isEscapedOrProcess) {
		return opaque
	}
	variables := []string{"HOME=" + j.at.Home, "PWD=" + dir}
	for name, value := range j.vars {
		variables = append(variables, name+"="+value)
	}
	config := &expand.Config{Env: expand.ListEnviron(variables...)}
	if strings.ContainsAny(text, globChars) {
		j.Globs = true
		if j.at.ReadDir != nil {
			config.ReadDir2 = j.readDir
		}
	}
	// A tilde that braces bring to the front is another user's home.
	if strings.Contains(text, "~") && braces > 0 || config.ReadDir2 != nil && dir == "" {
		return opaque
	}
	fields, err := expand.Fields(config, &syntax.Word{Parts: slices.Clone(w.Parts)})
	if err != nil || !j.spend(len(fields)) {
		return opaque
	}
	words := make([]word, len(fields))
	for i, field := range fields {
		words[i].text = field
	}
	return words
}

func isEscapedOrProcess(part syntax.WordPart) bool {
	switch part := part.(type) {
	case *syntax.Lit:
		return strings.Contains(part.Value, `\`)
	case *syntax.ProcSubst:
		return true
	}
	return false
}

func (j *judge) readDir(dir string) ([]fs.DirEntry, error) {
	if !j.spend(10) {
		return nil, errors.New("too many folders")
	}
	entries, err := j.at.ReadDir(dir)
	j.spend(len(entries) / 10)
	return entries, err
}
