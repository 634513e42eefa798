package shell

import (
	_ "embed" // for the table of programs
	"slices"
	"strings"
	"sync"
)

//go:embed programs.txt
var table string

// A program is an entry of programs.txt, which explains the members.
type program struct {
	operands, prints, passes, script, values string
	flags                                    map[string]flag // by spelling, such as -n or --lines
	needs                                    bool            // some flag has the effect needed
}

type flag struct {
	value   valueKind
	effects effect
}

type valueKind uint8

const (
	noValue       valueKind = iota
	needsValue              // attached, or the next word
	optionalValue           // attached only
)

type effect uint16

const (
	harmless effect = 1 << iota
	namesFile
	givesScript
	recurses
	showsContent
	hidesContent
	dropsLabels
	keepsInput
	needed
	reformats
	informs
)

var effectKeys = [...]string{"flags", "file", "pattern", "recurse", "shows", "quiet", "bare", "keeps", "needs", "format", "info"}

// entries finds where each entry is. An entry is read when a line first names its program.
var entries = sync.OnceValue(func() map[string]*entry {
	index := make(map[string]*entry, 256)
	for text := range strings.SplitSeq(table, "\n[") {
		names, body, isEntry := strings.Cut(text, "]\n")
		if !isEntry || text[0] == '#' {
			continue
		}
		e := &entry{body: body}
		for name := range strings.SplitSeq(names, ", ") {
			index[name] = e
		}
	}
	return index
})

type entry struct {
	body    string
	once    sync.Once
	program program
}

func lookUp(name string) *program {
	e := entries()[name]
	if e == nil {
		return nil
	}
	e.once.Do(func() {
		e.program.flags = map[string]flag{}
		e.program.read(e.body)
	})
	return &e.program
}

func (p *program) read(body string) {
	for line := range strings.Lines(body) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		switch key {
		case "like":
			p.read(entries()[value].body)
		case "operands":
			p.operands = value
		case "prints":
			p.prints = value
		case "passes":
			p.passes = value
		case "values":
			p.values = value
		case "script":
			p.script = value
		}
		if i := slices.Index(effectKeys[:], key); i >= 0 {
			for spelling := range strings.FieldsSeq(value) {
				p.addFlag(spelling, 1<<i)
			}
		}
	}
}

func (p *program) addFlag(spelling string, e effect) {
	p.needs = p.needs || e == needed
	value := noValue
	if name, ok := strings.CutSuffix(spelling, "="); ok {
		spelling, value = name, needsValue
	} else if name, ok := strings.CutSuffix(spelling, "?"); ok {
		spelling, value = name, optionalValue
	}
	if strings.HasPrefix(spelling, "--") || p.operands == "find" {
		p.flags[spelling] = flag{value, e | p.flags[spelling].effects}
		return
	}
	for _, letter := range spelling[1:] {
		name := "-" + string(letter)
		p.flags[name] = flag{value, e | p.flags[name].effects}
	}
}

// IsReader reports whether a program is known to have uses that only read.
func IsReader(name string) bool {
	p := lookUp(name)
	return p != nil && !strings.ContainsAny(name, " (") && !strings.HasPrefix(p.operands, "changes") && !isWrapper(p.operands)
}

// arguments are a command's words, sorted by what its program makes of them.
type arguments struct {
	effects  effect // of all its flags
	alters   bool   // some flag lacks keepsInput
	operands []word
	files    []word // values of flags
	scripts  []word
	dashes   int  // how many operands come before --, or -1
	trailing bool // a flag or -- follows an operand, where some programs take it for another
	unknown  bool // a flag is not in the table, or a word might be one
}

// sortWords reads flags as getopt does, though with no abbreviations. If the
// program runs another, they end at the first operand.
func (p *program) sortWords(words []word, stopAtOperand bool) (a arguments) {
	a.dashes = -1
	for len(words) > 0 {
		w := words[0]
		isFlag := len(w.text) > 1 && w.text[0] == '-'
		a.trailing = a.trailing || isFlag && len(a.operands) > 0
		switch {
		case w.text == "--":
			a.dashes = len(a.operands)
			a.operands = append(a.operands, words[1:]...)
			return a
		case isFlag:
			words = p.readFlag(&a, w.text, words[1:])
		case stopAtOperand:
			a.operands = words
			return a
		default:
			a.unknown = a.unknown || w.opaque
			a.operands = append(a.operands, w)
			words = words[1:]
		}
	}
	return a
}

// readFlag takes a long flag or a run of short ones, and gives the words that are left.
func (p *program) readFlag(a *arguments, text string, rest []word) []word {
	if f, ok := p.flags[text]; ok && f.value != needsValue {
		a.note(f)
		return rest
	}
	if f, ok := p.flags["-#"]; ok && isNumber(text[1:]) {
		a.note(f)
		return rest
	}
	if text[1] == '-' {
		name, value, attached := strings.Cut(text, "=")
		f, ok := p.flags[name]
		a.unknown = a.unknown || !ok || f.value == noValue
		return p.takeValue(a, f, value, attached, rest)
	}
	for i := 1; i < len(text); i++ {
		f, ok := p.flags["-"+text[i:i+1]]
		a.unknown = a.unknown || !ok
		if f.value != noValue {
			a.unknown = a.unknown || p.values != "" && !isNumber(text[i+1:]) || p.values == "alone" && i > 1
			return p.takeValue(a, f, text[i+1:], i+1 < len(text), rest)
		}
		a.note(f)
	}
	return rest
}

func isNumber(text string) bool { return strings.Trim(text, "0123456789") == "" }

func (a *arguments) note(f flag) {
	a.effects |= f.effects
	a.alters = a.alters || f.effects&keepsInput == 0
}

func (p *program) takeValue(a *arguments, f flag, text string, attached bool, rest []word) []word {
	a.note(f)
	value := word{text: text}
	if !attached && f.value == needsValue {
		if len(rest) == 0 {
			a.unknown = true
			return nil
		}
		value, rest = rest[0], rest[1:]
		// A program that did not take this word as a value would obey it, as git log does after -pn.
		likeFlag := strings.HasPrefix(value.text, "-") && !isNumber(value.text[1:])
		a.unknown = a.unknown || likeFlag && f.effects&givesScript == 0
	}
	// BSD's programs take no flags after an operand, so there the value would be a file.
	late := len(a.operands) > 0 && p.prints != "matches" && p.operands != "revisions"
	a.unknown = a.unknown || value.unknown() || late && f.effects&givesScript != 0
	switch {
	case f.effects&givesScript != 0:
		a.scripts = append(a.scripts, value)
	case f.effects&namesFile != 0, late && !attached && strings.HasSuffix(p.operands, "files"):
		a.files = append(a.files, value)
	}
	return rest
}
