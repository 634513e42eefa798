package hook

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/chit/chit/cmd/internal/marks"
)

// maxNamed bounds the files of one command line that are looked at.
const maxNamed = 64

// namesIn splits text wherever a file's name may start or end, even in another language's script.
func namesIn(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t\n<>|&;()'\"=,", r) })
}

// copiesMark reports whether a command line may put a file that holds a redaction mark in the place of the one with the secret.
func copiesMark(dirs []string, line string) bool {
	written, named := namesWritten(line)
	targets := filesAmong(dirs, written)
	if len(targets) == 0 {
		return false
	}
	for _, source := range filesAmong(dirs, named) {
		if slices.ContainsFunc(targets, func(target string) bool { return marks.IsMarkedCopy(source, target) }) {
			return true
		}
	}
	return false
}

// namesWritten gives the names in a line that it may write, and all that are in it.
func namesWritten(line string) (written, named []string) {
	named = namesIn(line)
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return named, named
	}
	text := func(w *syntax.Word) string {
		return strings.NewReplacer(`"`, "", "'", "", `\`, "").Replace(line[w.Pos().Offset():w.End().Offset()])
	}
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.Redirect:
			if strings.Contains(node.Op.String(), ">") && !strings.HasSuffix(node.Op.String(), ">>") {
				written = append(written, text(node.Word))
			}
		case *syntax.CallExpr:
			var words []string
			for _, w := range node.Args {
				words = append(words, text(w))
			}
			written, named = append(written, operandsWritten(words)...), append(named, words...)
		}
	}
	return written, named
}

// operandsWritten takes a program that it does not know to write whatever it is given.
func operandsWritten(words []string) []string {
	if len(words) < 2 {
		return nil
	}
	switch last := words[len(words)-1]; filepath.Base(words[0]) {
	case "cat", "cmp", "diff", "echo", "grep", "head", "ls", "rg", "rm", "stat", "tail", "wc":
		return nil
	case "git":
		if slices.Contains([]string{"add", "commit", "diff", "log", "show", "status"}, words[1]) {
			return nil
		}
	case "cp", "install", "ln", "mv", "rsync":
		written := []string{last}
		for _, source := range words[1 : len(words)-1] { // the last may be a folder
			written = append(written, filepath.Join(last, filepath.Base(source)))
		}
		return written
	}
	return slices.Concat(words[1:], namesIn(strings.Join(words[1:], " ")))
}

// filesAmong finds the plain files that some names stand for, in any of the folders.
func filesAmong(dirs, names []string) (paths []string) {
	for _, name := range names[:min(len(names), 16*maxNamed)] {
		for _, dir := range dirs {
			path := pathOf(dir, name)
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && len(paths) < maxNamed && !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}
