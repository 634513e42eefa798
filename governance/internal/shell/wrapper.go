package shell

import (
	"slices"
	"strings"
)

func isWrapper(operands string) bool {
	return strings.HasPrefix(operands, "runs") || operands == "shell"
}

// wrapper judges what a program runs, and reports whether running that is all it does.
func (j *judge) wrapper(p *program, args []word, dir string) bool {
	a := p.sortWords(args, true)
	inner := a.operands
	if a.effects&informs != 0 && !a.unknown { // as in command -v
		j.printed++
		return true
	}
	plusFlag := p.operands == "shell" && len(inner) > 0 && strings.HasPrefix(inner[0].text, "+")
	if a.unknown || plusFlag || p.operands == "runs somehow" {
		j.anyCommand(args, dir)
		return false
	}
	switch p.operands {
	case "shell":
		if a.effects&needed == 0 || len(inner) == 0 {
			j.Untold = j.Untold || len(inner) == 0 || isStream(inner[0].text) || inner[0].text == "-" || inner[0].unknown()
			return false
		}
		// The words after the script are its variables, which makes a line that uses them unclear.
		j.innerScript(inner[0], dir)
		j.mention(inner[1:], dir)
		return true
	case "runs after one":
		j.Untold = j.Untold || len(inner) > 0 && inner[0].unknown()
		inner = inner[min(1, len(inner)):]
		j.keeps = noLabels // it fails when the time is up
	case "runs after variables":
		for len(inner) > 0 && (strings.Contains(inner[0].text, "=") || inner[0].text == "-") {
			name, value, _ := strings.Cut(inner[0].text, "=")
			j.Unclear = j.Unclear || !isSafeVariable(name, value)
			inner = inner[1:]
		}
	case "runs with input":
		if len(inner) == 0 {
			return false
		}
		j.keeps, j.piped = noLabels, false
		if a.effects&givesScript != 0 {
			inner = replaced(inner, a.scripts[len(a.scripts)-1].text, word{opaque: true})
		}
		inner = append(slices.Clip(inner), word{opaque: true})
	}
	j.run(inner, dir)
	return len(inner) > 0
}

// replaced puts a word in place of those that are a placeholder. One that holds it among other text cannot be known.
func replaced(words []word, placeholder string, with word) []word {
	words = slices.Clone(words)
	for i, w := range words {
		if w.text == placeholder {
			words[i] = with
		} else if strings.Contains(w.text, placeholder) {
			words[i] = word{text: w.text, opaque: true}
		}
	}
	return words
}

func (j *judge) innerScript(script word, dir string) {
	j.Untold = j.Untold || script.unknown()
	outer, vars := j.flow, j.vars
	// With -e any command may end it, and -x prints among the output.
	j.keeps, j.vars, j.dirs = noLabels, nil, []string{dir}
	j.script(script.text)
	j.flow, j.vars, j.passes = outer, vars, noLabels
}

// anyCommand is for words among which a command starts, nobody knows where. A denial must see each possibility.
func (j *judge) anyCommand(words []word, dir string) {
	const maxStarts = 16
	j.Untold = true
	if j.guessing {
		return
	}
	j.guessing = true
	for i, w := range words[:min(len(words), maxStarts)] {
		switch {
		case strings.ContainsAny(w.text, " \t\n;"):
			_, script, isFlag := strings.Cut(w.text, "=")
			if !isFlag {
				script = w.text
			}
			j.innerScript(word{text: script}, dir)
		case !strings.HasPrefix(w.text, "-"):
			j.run(words[i:], dir)
		}
	}
	j.guessing = false
}

// runFound judges the command that find or fd runs for the files that it finds.
func (j *judge) runFound(words []word, files *found, dir string) {
	outer := j.flow
	j.keeps, j.piped = noLabels, false
	j.Untold = j.Untold || len(words) == 0
	j.run(replaced(words, "{}", word{found: files}), dir)
	j.flow, j.passes = outer, noLabels
}

func (j *judge) find(p *program, args []word, dir string) bool {
	ok := !slices.ContainsFunc(args, word.unknown)
	j.Untold = j.Untold || !ok // the word might be -exec
	follows := false
	for len(args) > 0 && slices.Contains([]string{"-H", "-L", "-P", "-E", "-X"}, args[0].text) {
		follows = follows || args[0].text == "-L"
		args = args[1:]
	}
	files := new(found)
	for len(args) > 0 && strings.IndexAny(args[0].text, "-(!") != 0 {
		files.roots = append(files.roots, args[0].text)
		args = args[1:]
	}
	if files.roots == nil {
		files.roots = []string{"."}
	}
	for _, root := range files.roots {
		j.read(word{text: root}, dir)
	}
	// Only where every test must hold does -name narrow what is found.
	narrows := !slices.ContainsFunc(args, func(w word) bool { return slices.Contains([]string{"-o", "-or", "!", "-not", ","}, w.text) })
	for len(args) > 0 {
		name := args[0].text
		args = args[1:]
		f, listed := p.flags[name]
		switch {
		case name == "-exec" || name == "-execdir" || name == "-ok" || name == "-okdir":
			end := endOfExec(args)
			j.runFound(args[:end], new(*files), dir)
			// In another folder, other operands would be other files.
			onlyFound := end == 2 && args[1].text == "{}"
			ok = ok && !follows && (name == "-exec" || name == "-execdir" && onlyFound)
			args = args[min(end+1, len(args)):]
		case !listed:
			ok = false
		case f.value == needsValue && len(args) > 0:
			if name == "-name" && narrows && !strings.ContainsAny(args[0].text, `[\`) {
				files.only = args[0].text
			}
			args = args[1:]
		}
	}
	return ok
}

func endOfExec(args []word) int {
	for i, w := range args {
		if w.text == ";" || w.text == "+" && i > 0 && args[i-1].text == "{}" {
			return i
		}
	}
	return len(args)
}

func (j *judge) fd(p *program, args []word, dir string) bool {
	var command []word
	exec := slices.IndexFunc(args, func(w word) bool { return slices.Contains([]string{"-x", "-X", "--exec", "--exec-batch"}, w.text) })
	if exec >= 0 {
		args, command = args[:exec], args[exec+1:]
	}
	a := p.sortWords(args, false)
	files := &found{roots: []string{"."}}
	if len(a.operands) > 1 {
		files.roots = nil
		for _, w := range a.operands[1:] {
			files.roots = append(files.roots, w.text)
		}
	}
	for _, root := range files.roots {
		j.read(word{text: root}, dir)
	}
	ok := !a.unknown && !slices.ContainsFunc(a.operands, word.unknown)
	j.Untold = j.Untold || !ok
	if exec < 0 {
		return ok
	}
	// After a semicolon fd reads flags again, and it has other placeholders than {}.
	if slices.ContainsFunc(command, func(w word) bool { return w.text == ";" || w.text != "{}" && strings.Contains(w.text, "{") }) {
		j.anyCommand(command, dir)
		return false
	}
	if !slices.Contains(command, word{text: "{}"}) {
		command = append(slices.Clip(command), word{text: "{}"})
	}
	j.runFound(command, files, dir)
	return ok && a.effects&recurses == 0
}
