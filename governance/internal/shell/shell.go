// Package shell says what a command line would run and which files it would
// touch, without running it. It knows nothing of policies.
//
// It errs one way: whatever it does not understand is marked, so that a caller
// never takes it for harmless. What it knows of programs is in programs.txt.
package shell

import (
	"io/fs"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"
)

// Edition rises whenever a line may be judged otherwise than before, so that an
// auditor can tell a gate that lied from one that knew more or less.
const Edition = 5

// Past any of these limits a line is Untold.
const (
	maxLine  = 128 << 10 // bytes, of the line and of the scripts inside it together
	maxDepth = 40
	maxSteps = 20_000 // statements, words and entries of folders
	maxDirs  = 8      // in which one command might run
)

// A Place is where a line would run.
type Place struct {
	Dir, Home string // either is empty if unknown
	// ReadDir serves globs. Without it a glob stands for itself.
	ReadDir func(dir string) ([]fs.DirEntry, error)
	// Unscreened means that what the line prints cannot be filtered on its way to the model.
	Unscreened bool
}

// A Line is what a command line would do.
type Line struct {
	Commands []Command
	Files    []File
	Unclear  bool // something in it is not understood, so nothing may be lowered
	Untold   bool // it may run a program that is not among Commands
	Cut      bool // it is Untold because it is past a limit, or does not parse
	Globs    bool // its words depend on what is on the disk
}

// A Command is one program with its words.
type Command struct {
	Words []string // after expansion; one that cannot be known is left out
	Open  bool     // a word was left out
	Plain bool     // the program is named without a path, and no word was left out
	Reads bool     // it is known only to read
	Wraps bool     // all that it does is run another of the line's commands

	Feeds bool // its output goes into a pipe
	Quiet bool // its errors go to /dev/null
}

// A Use is what a command does with a file.
type Use uint8

// The uses.
const (
	Mention Use = iota // a program that is not understood is given a word that may name it
	Read
	Write     // by a redirection
	Change    // by a program such as rm
	Search    // it prints lines of the files below, each after its file's name
	Expose    // it prints from the files below, and nobody can tell from which
	Repo      // git runs in this folder
	InRepo    // git reads it from history, by its path from the repository's top
	Diff      // git prints patches, each under its file's name
	Object    // git prints the object of this id, which might be a file's content
	Compare   // git diff is given it, which outside a repository is Expose
	Committed // the line's output can be screened only if the repository here has a commit
	Name      // it shows a file's name and size, or lists a folder, and opens no file
)

// A File is a path that a line touches.
type File struct {
	Path, Dir string // a relative Path starts at Dir
	Use       Use
	Only      string // for Expose, a glob that a file's base name must match
}

// Parse judges a command line in the language of bash.
func Parse(line string, at Place) *Line {
	j := newJudge(at)
	j.script(line)
	return j.finish()
}

// ParseWords judges a program and its arguments, which no shell expands.
func ParseWords(argv []string, at Place) *Line {
	j := newJudge(at)
	words := make([]word, len(argv))
	for i, text := range argv {
		words[i].text = text
	}
	j.run(words, at.Dir)
	return j.finish()
}

// A judge walks one line.
type judge struct {
	Line
	at                 Place
	steps, depth, size int

	text    string   // of the script that is being walked
	dirs    []string // where the next command might run
	visited []string // everywhere that the line might have gone
	moves   int      // how many times it has changed folder
	vars    map[string]string

	flow
	passes  labels // what the last command would leave of its input
	printed int    // commands so far that may print
	ragged  bool   // what has been printed may end in the middle of a line
	lingers bool   // something has been started that the shell does not wait for
	alone   bool   // some command must be the only one that prints

	settled  bool // the line relies on git's succeeding in the folder that it is in
	guessing bool // where a command starts
}

func newJudge(at Place) *judge {
	j := &judge{at: at, dirs: []string{at.Dir}, flow: flow{keeps: allLabels, status: ownStatus}}
	j.visited = j.dirs
	j.Commands, j.Files = make([]Command, 0, 4), make([]File, 0, 4)
	if at.Unscreened {
		j.keeps = noLabels
	}
	return j
}

func (j *judge) finish() *Line {
	for _, f := range j.Files {
		// The line could make a file whose name a later glob turns into a flag.
		j.Unclear = j.Unclear || j.Globs && (f.Use == Write || f.Use == Change)
	}
	j.Unclear = j.Unclear || j.Untold || j.alone && j.printed > 1
	return &j.Line
}

// spend counts work, and reports whether the line is still within its limits.
func (j *judge) spend(steps int) bool {
	j.steps += steps
	if j.steps > maxSteps || j.depth > maxDepth {
		j.Untold, j.Cut = true, true
		return false
	}
	return true
}

var parsers sync.Pool

func (j *judge) script(text string) {
	j.size += len(text)
	if j.size > maxLine {
		j.Untold, j.Cut = true, true
		return
	}
	// Shells and the parser disagree about these.
	control := strings.ContainsFunc(text, func(r rune) bool { return r < ' ' && r != '\n' && r != '\t' })
	continued := strings.Contains(text, "\\\n") && (strings.Contains(text, "#") || strings.Contains(text, "<<"))
	j.Untold = j.Untold || control || continued
	j.Unclear = j.Unclear || strings.Contains(text, "`") && strings.Contains(text, `\`) // backquotes read backslashes twice
	parser, ok := parsers.Get().(*syntax.Parser)
	if !ok {
		parser = syntax.NewParser()
	}
	file, err := parser.Parse(strings.NewReader(text), "")
	parsers.Put(parser)
	if err != nil {
		j.Untold, j.Cut = true, true
	}
	if file != nil { // a shell runs the statements that come before a mistake
		outer := j.text
		j.text = text
		j.list(file.Stmts)
		j.text = outer
	}
}

func (j *judge) touch(path, dir string, use Use) {
	j.Files = append(j.Files, File{Path: path, Dir: dir, Use: use})
}
