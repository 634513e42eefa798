package shell

// A line may be given to a plain sh, such as dash, which reads some of bash's syntax as something else that runs.

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// readings gives a command's words as sh would expand them, if that is otherwise, and then as bash does.
func readings(words []*syntax.Word) [][]*syntax.Word {
	if !slices.ContainsFunc(words, hasBraces) {
		return [][]*syntax.Word{words}
	}
	plain := make([]*syntax.Word, len(words))
	for i, w := range words {
		plain[i] = w
		if hasBraces(w) && !slices.ContainsFunc(w.Parts, isEscapedOrProcess) { // such a word cannot be known in any shell
			plain[i] = quoteBraces(w)
		}
	}
	return [][]*syntax.Word{plain, words}
}

func hasBraces(w *syntax.Word) bool {
	return slices.ContainsFunc(w.Parts, func(part syntax.WordPart) bool {
		lit, ok := part.(*syntax.Lit)
		return ok && lit.Value != "{}" && strings.Contains(lit.Value, "{")
	})
}

func quoteBraces(w *syntax.Word) *syntax.Word {
	quoted := new(syntax.Word)
	for _, part := range w.Parts {
		lit, ok := part.(*syntax.Lit)
		if !ok {
			quoted.Parts = append(quoted.Parts, part)
			continue
		}
		for i, text := range strings.Split(lit.Value, "{") {
			if i > 0 {
				quoted.Parts = append(quoted.Parts, &syntax.SglQuoted{Value: "{"})
			}
			if text != "" {
				quoted.Parts = append(quoted.Parts, &syntax.Lit{Value: text})
			}
		}
	}
	return quoted
}

// splitsAtRedirect reports whether sh would put a statement in the background at an &>. It runs the words after that as a command.
func (j *judge) splitsAtRedirect(s *syntax.Stmt) bool {
	at := slices.IndexFunc(s.Redirs, func(r *syntax.Redirect) bool { return r.Op == syntax.RdrAll || r.Op == syntax.AppAll })
	if at < 0 {
		return false
	}
	if call, ok := s.Cmd.(*syntax.CallExpr); ok {
		if i := slices.IndexFunc(call.Args, func(w *syntax.Word) bool { return w.Pos().After(s.Redirs[at].Pos()) }); i >= 0 {
			j.anyCommand(j.words(call.Args[i:], j.dirs[0]), j.dirs[0])
		}
	}
	return true
}

// startsWithOperator reports whether a test opens with something like -f, which sh cannot take for a program.
func startsWithOperator(expr syntax.TestExpr) bool {
	switch expr := expr.(type) {
	case *syntax.UnaryTest:
		return expr.Op != syntax.TsNot || startsWithOperator(expr.X)
	case *syntax.BinaryTest:
		return startsWithOperator(expr.X)
	}
	return false
}
