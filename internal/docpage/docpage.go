// Package docpage reads the README and the guides, for the tests that check their examples.
package docpage

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"

	"github.com/chit/chit/internal/vectors"
)

// A Page is a Markdown file, split into its fenced blocks and the rest.
type Page struct {
	Name   string // from the repository's root
	Prose  string
	Blocks []Block
}

// A Block is what stands between two fences.
type Block struct{ Language, Text string }

// Read reads the page with a name such as "docs/gate.md".
func Read(t *testing.T, name string) Page {
	t.Helper()
	text := strings.ReplaceAll(string(vectors.Read(t, vectors.Repo(name))), "\r\n", "\n")
	fence := regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	p := Page{Name: name, Prose: fence.ReplaceAllString(text, "")}
	for _, m := range fence.FindAllStringSubmatch(text, -1) {
		p.Blocks = append(p.Blocks, Block{m[1], m[2]})
	}
	return p
}

// Each runs a subtest for each page.
func Each(t *testing.T, test func(*testing.T, Page)) {
	for _, folder := range []string{"", "docs/", "spec/"} {
		paths, err := filepath.Glob(vectors.Repo(folder, "*.md"))
		if err != nil || paths == nil {
			t.Fatalf("no pages in %q: %v", folder, err)
		}
		for _, path := range paths {
			name := folder + filepath.Base(path)
			t.Run(name, func(t *testing.T) { test(t, Read(t, name)) })
		}
	}
}

// A Step is one command of an example.
type Step struct {
	Command string
	Comment string // beside it
	Shown   string // its output, if the page gives that
}

// Steps gives nothing for a block that is not for a shell.
func (b Block) Steps(t *testing.T) (steps []Step) {
	t.Helper()
	switch b.Language {
	case "sh":
		for _, s := range parseShell(t, b.Text).Stmts {
			next := Step{Command: b.Text[s.Pos().Offset():s.End().Offset()]}
			for _, comment := range s.Comments {
				next.Comment = strings.TrimSpace(comment.Text)
			}
			steps = append(steps, next)
		}
	case "console":
		for _, part := range strings.Split("\n"+b.Text, "\n$ ")[1:] {
			lines := strings.Split(part, "\n")
			end := 1 + slices.IndexFunc(lines, endsCommand)
			shown := strings.TrimRight(strings.Join(lines[end:], "\n"), "\n")
			steps = append(steps, Step{Command: strings.Join(lines[:end], "\n"), Shown: shown})
		}
	}
	return steps
}

func endsCommand(line string) bool {
	return !strings.HasSuffix(line, "|") && !strings.HasSuffix(line, `\`)
}

func parseShell(t *testing.T, text string) *syntax.File {
	t.Helper()
	file, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(text), "")
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return file
}

// Calls gives the words of each simple command in a text. A word that the shell would work out is "VALUE".
func Calls(t *testing.T, text string) (all [][]string) {
	t.Helper()
	syntax.Walk(parseShell(t, text), func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok && call.Args != nil {
			var words []string
			for _, arg := range call.Args {
				words = append(words, literal(arg.Parts))
			}
			all = append(all, words)
		}
		return true
	})
	return all
}

func literal(parts []syntax.WordPart) (word string) {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			word += part.Value
		case *syntax.SglQuoted:
			word += part.Value
		case *syntax.DblQuoted:
			word += literal(part.Parts)
		default:
			word += "VALUE"
		}
	}
	return word
}

// IsPlaceholder reports whether a word stands for something that the reader must supply.
func IsPlaceholder(word string) bool {
	return regexp.MustCompile(`^[A-Z][A-Z_]*(=.*)?$|\.\.\.$|…`).MatchString(word)
}

// Policy makes a whole policy of a YAML block, which may leave out the thresholds, chains and addresses.
func (b Block) Policy() string {
	text := strings.ReplaceAll(b.Text, "0x…", "0x"+strings.Repeat("1", 40))
	if !strings.Contains(text, "chains:") {
		text = strings.Replace(text, "evm:\n", "evm:\n  chains: []\n", 1)
	}
	if !strings.Contains(text, "max_risk_auto:") {
		text += "max_risk_auto: R1_DRAFT\nrequire_approval_above: R1_DRAFT\ndeny_above: R4_MONEY\n"
	}
	return text
}
