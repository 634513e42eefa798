package shell

import (
	"slices"
	"strings"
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
	screened := j.gitOutput(sub, &a, dir)
	j.Unclear = j.Unclear || !screened
	j.ragged = j.ragged || a.effects&(reformats|dropsLabels) != 0 || sub.prints == "object"
	return ok && !a.unknown && !slices.ContainsFunc(a.operands, word.unknown)
}

func (j *judge) gitOperands(p *program, a *arguments, dir string) bool {
	switch p.operands {
	case "none":
		return len(a.operands) == 0
	case "text":
		return !p.needs || a.effects&needed != 0
	case "one name": // a second would set it
		return len(a.operands) == 1 && a.operands[0].text != "edit" || a.effects&needed != 0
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
		if strings.HasPrefix(w.text, ":!") || strings.HasPrefix(w.text, ":^") || strings.HasPrefix(w.text, ":(exclude)") {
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
	screened := j.status != otherStatus && a.effects&dropsLabels == 0
	ids := slices.DeleteFunc(slices.Clone(a.operands), func(w word) bool { return !mayBeObjectID(w.text) })
	switch p.prints {
	case "matches":
		j.touch(".", dir, Search)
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
	return screened && j.keeps == allLabels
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
