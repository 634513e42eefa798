package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

func (j *judge) git(p *program, args []word, dir string) bool {
	j.printed++
	for len(args) > 0 && strings.HasPrefix(args[0].text, "-") {
		f, listed := p.flags[args[0].text]
		switch {
		case args[0].text == "-C" && len(args) > 1 && !args[1].unknown():
			dir = within(dir, args[1].text)
			args = args[2:]
		case f.effects&informs != 0:
			return len(args) == 1
		case listed:
			args = args[1:]
		default: // -c can define an alias
			j.Untold = j.Untold || slices.ContainsFunc(args, func(w word) bool { return strings.Contains(strings.ToLower(w.text), "alias.") })
			return false
		}
	}
	if len(args) == 0 || strings.Contains(args[0].text, " ") {
		return false
	}
	name := "git " + args[0].text
	args = args[1:]
	if len(args) > 0 && entries()[name+" "+args[0].text] != nil {
		name, args = name+" "+args[0].text, args[1:]
	}
	sub := lookUp(name)
	if sub == nil {
		return false
	}
	j.touch(".", dir, Repo)
	a := sub.sortWords(args, false)
	ok := j.gitOperands(sub, &a, dir)
	if name == "git diff" {
		j.mayCompare(&a, dir)
	}
	screened := j.gitOutput(sub, &a, dir)
	j.Unclear = j.Unclear || !screened
	j.ragged = j.ragged || a.effects&(reformats|dropsLabels) != 0 || sub.prints == "object"
	return ok && !a.unknown && !slices.ContainsFunc(a.operands, word.unknown)
}

// mayCompare allows that git diff, given two paths and not both in a repository, is diff -r. It then fails, unscreened.
func (j *judge) mayCompare(a *arguments, dir string) {
	if len(a.operands) < 2 {
		return
	}
	use, pair := Compare, a.operands[:2]
	leaves := func(w word) bool { return path.IsAbs(w.text) || slices.Contains(strings.Split(w.text, "/"), "..") }
	if a.dashes <= 0 && slices.ContainsFunc(pair, leaves) {
		use = Expose
	}
	for _, w := range pair {
		j.touch(w.text, dir, use)
	}
}

func (j *judge) gitOperands(p *program, a *arguments, dir string) bool {
	switch p.operands {
	case "none":
		return len(a.operands) == 0
	case "text":
		return !p.needs || a.effects&needed != 0
	case "one name": // any word after it would set it
		return !a.trailing && (len(a.operands) == 1 && a.operands[0].text != "edit" || a.effects&needed != 0)
	case "list": // an operand would make a branch or a tag
		return len(a.operands) == 0 || a.effects&needed != 0
	case "revisions":
	default:
		return false
	}
	if p.prints == "matches" && a.effects&givesScript == 0 && len(a.operands) > 0 {
		a.operands = a.operands[1:]
	}
	for _, w := range a.operands {
		if isExclusion(w) {
			continue
		}
		j.read(w, dir)
		if _, file, ok := strings.Cut(w.text, ":"); ok {
			// In REVISION:FILE the file starts at the repository's top, and a revision may hold colons too.
			j.touch(file, dir, InRepo)
			j.touch(w.text[strings.LastIndexByte(w.text, ':')+1:], dir, InRepo)
		}
	}
	return !p.needs || a.effects&needed != 0
}

// gitOutput reports whether any file's content that git prints unasked can be told by its name.
func (j *judge) gitOutput(p *program, a *arguments, dir string) bool {
	screened := j.status != otherStatus && a.effects&dropsLabels == 0 && !j.overlaps()
	ids := slices.DeleteFunc(slices.Clone(a.operands), func(w word) bool { return !mayBeObjectID(w.text) })
	screened = screened && (p.prints == "object" || !slices.ContainsFunc(a.operands, hidesNames))
	switch p.prints {
	case "matches":
		j.touch(".", dir, Search)
		screened = screened && !j.gitFollows
		return screened && j.keeps >= lineLabels && !j.ragged && len(ids) == 0
	case "object":
		if len(a.operands) > 0 && a.dashes < 0 && !slices.ContainsFunc(a.operands, isRevision) {
			return true
		}
		if len(ids) > 0 {
			j.touch(ids[0].text, dir, Object)
			j.alone = true
			revisions := len(a.operands)
			if a.dashes >= 0 {
				revisions = a.dashes
			}
			if revisions > 1 || a.effects&reformats != 0 || !screened || j.keeps != allLabels {
				return false
			}
		}
	}
	byDefault := (p.prints == "patches" || p.prints == "object") && a.effects&hidesContent == 0
	if !byDefault && a.effects&showsContent == 0 {
		return true
	}
	j.touch(".", dir, Diff)
	if j.gitFollows {
		j.touch(".", j.dirs[0], Committed)
		j.settled = true
	}
	return screened && j.keeps == allLabels
}

// hidesNames reports whether git, given this revision, would name files in a way that cannot be followed.
func hidesNames(w word) bool {
	return !isExclusion(w) && !IsPlainLabel(w.text)
}

func isExclusion(w word) bool {
	return strings.HasPrefix(w.text, ":!") || strings.HasPrefix(w.text, ":^") || strings.HasPrefix(w.text, ":(exclude)")
}

// IsPlainLabel reports whether a file's name can still be found in a line that a search starts with this path.
func IsPlainLabel(path string) bool {
	const maxLabel = 512
	return len(path) <= maxLabel && !strings.ContainsFunc(path, func(r rune) bool { return r == ':' || r < ' ' })
}

// isSureGit recognises a git status or git log that cannot fail in a repository which has a commit.
func isSureGit(args []*syntax.Word) bool {
	if len(args) < 2 || args[0].Lit() != "git" {
		return false
	}
	const maxCount = len("-9999")
	sub := args[1].Lit()
	unsure := func(w *syntax.Word) bool {
		text := w.Lit()
		if sub == "status" {
			return !slices.Contains([]string{"-s", "-b", "-sb", "--short", "--branch", "--porcelain"}, text)
		}
		isCount := len(text) > 1 && len(text) <= maxCount && text[0] == '-' && isNumber(text[1:])
		return !isCount && !slices.Contains([]string{"--oneline", "--stat", "--decorate", "--graph", "--all"}, text)
	}
	return (sub == "status" || sub == "log") && !slices.ContainsFunc(args[2:], unsure)
}

// mayBeObjectID reports whether a revision could be a file's content, named by its hash. One with ~ or a bare ^ is a commit.
func mayBeObjectID(revision string) bool {
	revision, _, _ = strings.Cut(revision, "^{")
	if i := strings.LastIndex(revision, "-g"); i >= 0 { // as git describe spells one
		revision = revision[i+2:]
	}
	return len(revision) >= 4 && strings.Trim(revision, "0123456789abcdefABCDEF") == ""
}

// isRevision is false for REVISION:FILE, which shows only the file that it names.
func isRevision(w word) bool {
	return !strings.Contains(w.text, ":") || strings.HasPrefix(w.text, ":/") || strings.Contains(w.text, "{")
}
