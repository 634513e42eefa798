package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

func (j *judge) call(call *syntax.CallExpr) {
	for _, a := range call.Assigns {
		if len(call.Args) == 0 || a.Name == nil || a.Index != nil || a.Array != nil || a.Append {
			j.unclear(a)
			continue
		}
		value, known := "", true
		if a.Value != nil {
			value, known = j.join(a.Value.Parts, false, j.dirs[0])
		}
		j.Unclear = j.Unclear || !known || !isSafeVariable(a.Name.Value, value)
	}
	j.passes = noLabels
	dirs, moves, printed := j.dirs, j.moves, j.printed
	var next []string
	passes := allLabels
	for _, dir := range dirs {
		for _, args := range readings(call.Args) {
			j.dirs, j.printed = []string{dir}, printed
			j.run(j.words(args, dir), dir)
			next, passes = append(next, j.dirs...), min(passes, j.passes)
		}
	}
	j.passes = passes
	j.dirs = dirs
	if j.moves != moves {
		j.dirs = j.visited
		if call.Args[0].Lit() == "cd" && len(next) <= maxDirs {
			j.dirs = next
		}
	}
}

// isSafeVariable knows the variables that cannot change what runs, or name a file to load.
func isSafeVariable(name, value string) bool {
	_, listed := lookUp("(variables)").flags["--"+name]
	return listed && !strings.HasPrefix(value, "/") && !strings.Contains(value, "..") && !strings.Contains(value, ":")
}

// BaseName gives the name by which a denial knows a program, however its path is spelt.
func BaseName(program string) string {
	base := program[strings.LastIndexAny(program, `/\`)+1:]
	return strings.TrimSuffix(strings.ToLower(strings.TrimPrefix(base, "=")), ".exe") // zsh takes =git for git's path
}

// run judges one program with its words.
func (j *judge) run(words []word, dir string) {
	if len(words) == 0 || !j.spend(len(words)) {
		return
	}
	if words[0].unknown() {
		j.Untold = true
		j.mention(words[1:], dir)
		return
	}
	name, args := BaseName(words[0].text), words[1:]
	c := Command{Words: make([]string, 0, len(words)), Feeds: j.feeds, Quiet: j.quiet}
	for _, w := range words {
		c.Open = c.Open || w.unknown()
		if !w.unknown() {
			c.Words = append(c.Words, w.text)
		}
	}
	byName := !strings.ContainsAny(words[0].text, `/\=`)
	c.Plain = byName && !c.Open
	files, understood := len(j.Files), false
	p := lookUp(name)
	j.depth++
	switch {
	case p == nil || strings.ContainsAny(name, " ("):
	case isWrapper(p.operands):
		understood = j.wrapper(p, args, dir)
		c.Wraps = understood && name == words[0].text
		c.Plain = c.Plain && (understood || p.operands == "shell")
	default:
		understood = j.reader(p, args, dir)
		c.Reads = understood && name == words[0].text
	}
	j.depth--
	if !c.Reads && !c.Wraps {
		j.passes, j.ragged = noLabels, true
	}
	if !understood {
		j.mention(args, dir)
	}
	for _, f := range j.Files[files:] {
		j.Unclear = j.Unclear || f.Use == Read && isDevice(path.Clean(f.Path))
	}
	j.Commands = append(j.Commands, c)
}

// mention notes each word that may name a file, even as in --config=FILE or @FILE.
func (j *judge) mention(words []word, dir string) {
	for _, w := range words {
		text := w.text
		if _, value, ok := strings.Cut(text, "="); ok {
			text = value
		}
		text = strings.TrimPrefix(text, "@")
		if rest, ok := strings.CutPrefix(text, "~/"); ok && j.at.Home != "" {
			text = j.at.Home + "/" + rest
		}
		if text != "" && text[0] != '-' && !isStream(text) && !strings.Contains(text, "://") && !strings.Contains(text, "\n") {
			j.touch(text, dir, Mention)
		}
	}
}

// reader judges a program that runs no other, or does so only by a flag, and reports whether it only reads.
func (j *judge) reader(p *program, args []word, dir string) bool {
	j.passes = noLabels
	switch p.operands {
	case "folder":
		return j.changeDir(args, dir)
	case "git":
		return j.git(p, args, dir)
	}
	j.printed++
	switch p.operands {
	case "anything":
		j.ragged = j.ragged || slices.ContainsFunc(args, mayEndRagged)
		return true
	case "expression":
		j.ragged = j.ragged || p.prints != "lines"
		return !slices.ContainsFunc(args, mayEvaluate) && !mayAssign(args) && (len(args) == 0 || !strings.HasPrefix(args[0].text, "-v"))
	case "find":
		j.ragged = true
		return j.find(p, args, dir)
	case "fd":
		j.ragged = true
		return j.fd(p, args, dir)
	case "changes all", "changes last":
		j.changes(p, args, dir)
		return false
	case "archive":
		if len(args) > 0 && !args[0].unknown() && !strings.HasPrefix(args[0].text, "-") {
			// In tar's old style every letter is a flag, wherever f stands.
			letters := strings.Replace(args[0].text, "f", "", 1) + strings.Repeat("f", min(1, strings.Count(args[0].text, "f")))
			args = slices.Concat([]word{{text: "-" + letters}}, args[1:])
		}
	}
	a := p.sortWords(args, false)
	namesWords := p.operands == "files" && slices.ContainsFunc(args, isWordsFile)
	if a.unknown || namesWords || p.needs && a.effects&(needed|informs) == 0 {
		return false
	}
	if a.effects&informs != 0 {
		return len(args) == 1
	}
	ok := j.operands(p, &a, dir)
	if len(a.operands) == 0 && len(a.files) == 0 && a.effects&recurses == 0 && (!a.alters || p.passes == "count") {
		j.passes = passesOf(p.passes)
	}
	whole := p.prints == "lines" || p.prints == "matches" || j.passes != noLabels && a.effects&reformats == 0
	j.ragged = j.ragged || !whole || a.effects&dropsLabels != 0
	return ok
}

// isWordsFile spots @FILE, from which strings takes more of its words.
func isWordsFile(w word) bool { return strings.HasPrefix(w.text, "@") }

func passesOf(text string) labels {
	switch text {
	case "start", "count":
		return allLabels
	case "lines":
		return lineLabels
	}
	return noLabels
}

func mayEndRagged(w word) bool {
	return w.unknown() || strings.HasPrefix(w.text, "-n") || strings.HasPrefix(w.text, "-e") || strings.HasPrefix(w.text, "-E") ||
		strings.Contains(w.text, `\c`)
}

// mayEvaluate spots what a shell's own test or printf might take for arithmetic, or a variable to set.
func mayEvaluate(w word) bool {
	subscript := strings.Contains(w.text, "[") && strings.ContainsAny(w.text, "$`=")
	return w.unknown() || subscript || w.text == "-v" || strings.Contains(w.text, "%") && setsVariable(w.text)
}

// mayAssign allows that zsh's printf takes the argument of a %d for arithmetic, such as PATH=0.
func mayAssign(args []word) bool {
	i := slices.IndexFunc(args, func(w word) bool { return strings.Contains(strings.ReplaceAll(w.text, "%s", ""), "%") })
	return i >= 0 && slices.ContainsFunc(args[i+1:], func(w word) bool { return containsAny(w.text, "=", "++", "--") })
}

// setsVariable finds printf's %n, whatever flags stand between the two.
func setsVariable(format string) bool {
	return slices.ContainsFunc(strings.Split(format, "%")[1:], func(rest string) bool {
		return strings.HasPrefix(strings.TrimLeft(rest, "-+ #'0123456789.*$hjlLtz"), "n")
	})
}

// operands notes the files among a command's operands, and takes its script out of them.
func (j *judge) operands(p *program, a *arguments, dir string) bool {
	ok := true
	if strings.HasPrefix(p.operands, "script") && a.effects&givesScript == 0 && a.effects&hidesContent == 0 {
		if len(a.operands) == 0 {
			return false
		}
		a.scripts, a.operands = a.operands[:1], a.operands[1:]
	}
	for _, script := range a.scripts {
		ok = ok && !script.unknown() && isHarmlessScript(p.script, script.text)
	}
	for _, w := range a.files {
		ok = j.read(w, dir) && ok && (p.operands != "archive" || !strings.Contains(w.text, ":")) // which names another machine
	}
	switch p.operands {
	case "none":
		return ok && len(a.operands) == 0
	case "text", "archive":
		return ok && !slices.ContainsFunc(a.operands, func(w word) bool { return w.opaque })
	case "date":
		return ok && !slices.ContainsFunc(a.operands, func(w word) bool { return !strings.HasPrefix(w.text, "+") })
	case "one file":
		ok = ok && len(a.operands) <= 1 && !a.trailing && !slices.ContainsFunc(a.operands, word.unknown)
	case "files", "names", "trees", "script files", "script trees":
	default:
		return false
	}
	use := Read
	if a.effects&recurses != 0 || strings.HasSuffix(p.operands, "trees") {
		use = j.searchUse(p, a)
		readsInput := p.operands == "script trees" && j.piped
		if len(a.operands) == 0 && !readsInput {
			a.operands = []word{{text: "."}}
		}
	}
	if len(a.operands) == 0 && p.operands == "names" {
		j.touch(".", dir, Read)
	}
	for _, w := range a.operands {
		switch {
		case w.found != nil && p.operands == "names":
		case p.operands == "names" && p.passes != "count" && isOrdinaryPath(w):
			j.touch(w.text, dir, Name)
		case w.found != nil && use != Read:
			ok = j.read(word{found: &found{roots: w.found.roots}}, dir) && ok
		case use == Read || w.opaque || isStream(w.text) || isDevice(w.text):
			ok = j.read(w, dir) && ok
		default:
			j.touch(w.text, dir, use)
		}
	}
	return ok
}

func isOrdinaryPath(w word) bool {
	return !w.unknown() && w.text != "" && w.text != "-" && !isDevice(path.Clean(w.text))
}

func (j *judge) searchUse(p *program, a *arguments) Use {
	switch {
	case a.effects&hidesContent != 0:
		return Read
	case j.status == otherStatus || j.gitFollows || j.ragged || j.overlaps():
	case p.prints == "matches" && a.effects&dropsLabels == 0 && j.keeps >= lineLabels:
		return Search
	}
	return Expose
}

// read notes a file that is read, and reports whether it is known.
func (j *judge) read(w word, dir string) bool {
	switch {
	case w.found != nil:
		for _, root := range w.found.roots {
			j.Files = append(j.Files, File{Path: root, Dir: dir, Use: Expose, Only: w.found.only})
		}
	case w.text != "" && w.text != "-" && !isStream(w.text):
		j.touch(w.text, dir, Read)
	}
	return !w.opaque
}

func (j *judge) changes(p *program, args []word, dir string) {
	a := p.sortWords(args, false)
	j.Unclear = j.Unclear || a.unknown // a flag may name where the files go
	operands := slices.DeleteFunc(a.operands, func(w word) bool { return w.text == "" || isStream(w.text) })
	for i, w := range operands {
		if p.operands == "changes all" || i == len(operands)-1 {
			j.touch(w.text, dir, Change)
		} else {
			j.touch(w.text, dir, Expose)
		}
	}
}

func (j *judge) changeDir(args []word, dir string) bool {
	if len(args) == 0 {
		args = []word{{text: j.at.Home}}
	}
	to := args[0].text
	if len(args) > 1 || args[0].unknown() || to == "" || to[0] == '-' || to[0] == '+' || len(j.visited) >= maxDirs {
		j.Unclear = true
		return false
	}
	j.Unclear = j.Unclear || j.settled
	j.touch(to, dir, Read)
	to = within(dir, to)
	// The shell takes .. by its spelling, and falls back on following links.
	j.dirs = []string{path.Clean(to)}
	if strings.Contains(to, "..") {
		j.dirs = append(j.dirs, to)
	}
	j.visited = slices.Concat(j.visited, j.dirs)
	j.moves++
	return true
}

// within gives the folder that a path names from another.
func within(dir, to string) string {
	if path.IsAbs(to) || dir == "" {
		return to
	}
	return dir + "/" + to
}
