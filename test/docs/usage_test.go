package docs

import (
	"cmp"
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/chit/chit/internal/cli"
	"github.com/chit/chit/internal/verifycli"
)

var programs = map[string]func() *cobra.Command{"chit": cli.Root, "chit-verify": verifycli.Root}

// parse reads a command line as its program would, and runs nothing. Unless
// it is whole, it may lack its arguments and the value of its last flag.
func parse(words []string, whole bool) error {
	root := programs[words[0]]()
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
		if flag.Changed = isPlaceholder(value); flag.Changed {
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
	case cmd.HasSubCommands() && set.NArg() > 0 && !isPlaceholder(set.Arg(0)):
		return cmd.ValidateArgs(set.Args())
	}
	return nil
}

func checkUsage(t *testing.T, text string, whole bool) {
	t.Helper()
	for _, words := range calls(t, text) {
		if programs[words[0]] == nil {
			continue
		}
		if err := parse(words, whole); err != nil {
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
		if programs[program] != nil && mention != "chit appointment 1" { // a file's first line
			checkUsage(t, mention, false)
		}
	}
}

func TestEveryCommandLineParses(t *testing.T) {
	eachPage(t, func(t *testing.T, p page) {
		checkMentions(t, p.prose)
		for _, b := range p.blocks {
			for _, s := range b.steps(t) {
				checkUsage(t, s.command, true)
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
	for _, root := range programs {
		visit(root())
	}
}

func TestAMistakenCommandLineDoesNotParse(t *testing.T) {
	for _, line := range []string{"chit verfy", "chit audit shw", "chit verify --sgner ID", "chit grant issue --scope pay --ttl soon"} {
		for _, whole := range []bool{true, false} {
			if parse(strings.Fields(line), whole) == nil {
				t.Errorf("%s parses, with whole %t", line, whole)
			}
		}
	}
	if parse([]string{"chit", "grant", "issue"}, true) == nil {
		t.Error("a required flag may be left out")
	}
}
