package cli_test

import (
	"cmp"
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/chit/chit/cmd/internal/cli"
	"github.com/chit/chit/cmd/internal/verifycli"
	"github.com/chit/chit/internal/docpage"
)

var rootCommands = map[string]func() *cobra.Command{"chit": cli.Root, "chit-verify": verifycli.Root}

// parseUsage reads a command line as its program would, and runs nothing. Unless
// it is whole, it may lack its arguments and the value of its last flag.
func parseUsage(words []string, whole bool) error {
	root := rootCommands[words[0]]()
	root.Flags().BoolP("version", "V", false, "")
	root.InitDefaultCompletionCmd()
	cmd, rest, err := root.Find(words[1:])
	if err != nil {
		return err
	}
	cmd.InitDefaultHelpFlag()
	cmd.InheritedFlags() // which also merges them into Flags
	set := cmd.Flags()
	err = set.ParseAll(rest, func(flag *pflag.Flag, value string) error {
		flag.Changed = docpage.IsPlaceholder(value)
		if flag.Changed {
			return nil
		}
		return set.Set(flag.Name, value)
	})
	if _, lacksValue := errors.AsType[*pflag.ValueRequiredError](err); lacksValue && !whole {
		return nil
	}
	switch {
	case err != nil:
		return err
	case whole:
		return cmp.Or(cmd.ValidateArgs(set.Args()), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
	case cmd.HasSubCommands() && set.NArg() > 0 && !docpage.IsPlaceholder(set.Arg(0)):
		return cmd.ValidateArgs(set.Args())
	}
	return nil
}

func checkUsage(t *testing.T, text string, whole bool) {
	t.Helper()
	for _, words := range docpage.Calls(t, text) {
		if rootCommands[words[0]] == nil {
			continue
		}
		if err := parseUsage(words, whole); err != nil {
			t.Errorf("%s: %v", strings.Join(words, " "), err)
		}
	}
}

// checkMentions checks the commands that a text names between backquotes.
func checkMentions(t *testing.T, text string) {
	t.Helper()
	for _, m := range regexp.MustCompile("`([^`]+)`").FindAllStringSubmatch(text, -1) {
		mention := strings.NewReplacer("[", "", "]", "", "\n", " ").Replace(m[1])
		program, _, _ := strings.Cut(mention, " ")
		if rootCommands[program] != nil && mention != "chit appointment 1" { // a file's first line
			checkUsage(t, mention, false)
		}
	}
}

func TestEveryCommandLineParses(t *testing.T) {
	docpage.Each(t, func(t *testing.T, p docpage.Page) {
		checkMentions(t, p.Prose)
		for _, b := range p.Blocks {
			for _, s := range b.Steps(t) {
				checkUsage(t, s.Command, true)
			}
		}
	})
}

func TestEveryExampleInTheHelpParses(t *testing.T) {
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		checkUsage(t, cmd.Example, true)
		checkMentions(t, cmd.Long)
		for _, child := range cmd.Commands() {
			visit(child)
		}
	}
	for _, root := range rootCommands {
		visit(root())
	}
}

func TestAMistakenCommandLineDoesNotParse(t *testing.T) {
	for _, line := range []string{"chit verfy", "chit audit shw", "chit verify --sgner ID", "chit grant issue --scope pay --ttl soon"} {
		for _, whole := range []bool{true, false} {
			if parseUsage(strings.Fields(line), whole) == nil {
				t.Errorf("%s parses, with whole %t", line, whole)
			}
		}
	}
	if parseUsage([]string{"chit", "grant", "issue"}, true) == nil {
		t.Error("a required flag may be left out")
	}
}
