package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// message reads the one substitution whose value is known, because it is how models write every commit:
//
//	git commit -m "$(cat <<'EOF'
//	...
//	EOF
//	)"
//
// Old shells look for the closing bracket inside the document. So the text may hold nothing that counts between
// double quotes, in case they stop early, and no bracket may follow at which they could stop late.
func (j *judge) message(before []*syntax.Word, w *syntax.Word) (text string, ok bool) {
	if len(before) < 3 || before[0].Lit() != "git" || before[1].Lit() != "commit" || j.nested {
		return "", false
	}
	if flag := before[len(before)-1].Lit(); flag != "-m" && flag != "-am" && flag != "-qm" {
		return "", false
	}
	after := min(int(w.End().Offset()), len(j.text))
	rest, ok := strings.CutPrefix(j.text[min(int(w.Pos().Offset()), after):after], `"$(cat <<'`)
	end, rest, _ := strings.Cut(rest, "'\n")
	text, closing, found := strings.Cut(rest, "\n"+end+"\n")
	if !ok || !found || !syntax.ValidName(end) || strings.TrimLeft(closing, " \t") != `)"` {
		return "", false
	}
	if strings.ContainsAny(text, "$`\\\"") || strings.Contains(text, end) || strings.Contains(j.text[after:], ")") {
		return "", false
	}
	j.Commands = append(j.Commands, Command{Words: []string{"cat"}, Plain: true, Reads: true})
	return strings.TrimRight(text, "\n"), true
}
