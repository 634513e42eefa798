// Package docs holds the README and the guides to what the programs do.
package docs

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"

	"github.com/chit/chit/internal/vectors"
	"github.com/chit/chit/test/kit"
)

func TestMain(m *testing.M) { kit.Main(m, nil) }

// A page is a Markdown file, split into its fenced blocks and the rest.
type page struct {
	name   string // from the repository's root
	prose  string
	blocks []block
}

type block struct{ language, text string }

func readPage(t *testing.T, name string) page {
	t.Helper()
	text := strings.ReplaceAll(string(vectors.Read(t, vectors.Repo(name))), "\r\n", "\n")
	fence := regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	p := page{name: name, prose: fence.ReplaceAllString(text, "")}
	for _, m := range fence.FindAllStringSubmatch(text, -1) {
		p.blocks = append(p.blocks, block{m[1], m[2]})
	}
	return p
}

func eachPage(t *testing.T, test func(*testing.T, page)) {
	for _, folder := range []string{"", "docs/", "spec/"} {
		paths, err := filepath.Glob(vectors.Repo(folder, "*.md"))
		if err != nil || paths == nil {
			t.Fatalf("no pages in %q: %v", folder, err)
		}
		for _, path := range paths {
			name := folder + filepath.Base(path)
			t.Run(name, func(t *testing.T) { test(t, readPage(t, name)) })
		}
	}
}

// A step is one command of an example.
type step struct {
	command string
	comment string // beside it
	shown   string // its output, if the page gives that
}

// steps gives nothing for a block that is not for a shell.
func (b block) steps(t *testing.T) (steps []step) {
	t.Helper()
	switch b.language {
	case "sh":
		for _, s := range parseShell(t, b.text).Stmts {
			next := step{command: b.text[s.Pos().Offset():s.End().Offset()]}
			for _, comment := range s.Comments {
				next.comment = strings.TrimSpace(comment.Text)
			}
			steps = append(steps, next)
		}
	case "console":
		for _, part := range strings.Split("\n"+b.text, "\n$ ")[1:] {
			lines := strings.Split(part, "\n")
			end := 1 + slices.IndexFunc(lines, func(line string) bool { return !strings.HasSuffix(line, "|") && !strings.HasSuffix(line, `\`) })
			steps = append(steps, step{command: strings.Join(lines[:end], "\n"), shown: strings.TrimRight(strings.Join(lines[end:], "\n"), "\n")})
		}
	}
	return steps
}

func parseShell(t *testing.T, text string) *syntax.File {
	t.Helper()
	file, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(text), "")
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return file
}

// calls gives the words of each simple command in a text. A word that the shell would work out is "VALUE".
func calls(t *testing.T, text string) (all [][]string) {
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

// isPlaceholder reports whether a word stands for something that the reader must supply.
func isPlaceholder(word string) bool {
	return regexp.MustCompile(`^[A-Z][A-Z_]*(=.*)?$|\.\.\.$|…`).MatchString(word)
}

// policy makes a whole policy of a YAML block, which may leave out the thresholds, chains and addresses.
func (b block) policy() string {
	text := strings.ReplaceAll(b.text, "0x…", "0x"+strings.Repeat("1", 40))
	if !strings.Contains(text, "chains:") {
		text = strings.Replace(text, "evm:\n", "evm:\n  chains: []\n", 1)
	}
	if !strings.Contains(text, "max_risk_auto:") {
		text += "max_risk_auto: R1_DRAFT\nrequire_approval_above: R1_DRAFT\ndeny_above: R4_MONEY\n"
	}
	return text
}
