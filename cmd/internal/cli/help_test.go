package cli

import (
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func TestTheOverviewNamesEveryCommandOnOneScreen(t *testing.T) {
	root := Root()
	for _, cmd := range root.Commands() {
		if !regexp.MustCompile(`(?m)^  (\w+, )*` + cmd.Name() + `\b`).MatchString(overview) {
			t.Errorf("it lacks the command %s", cmd.Name())
		}
	}
	root.PersistentFlags().VisitAll(func(flag *pflag.Flag) {
		if !strings.Contains(overview, "--"+flag.Name) {
			t.Errorf("it lacks the flag --%s", flag.Name)
		}
	})
	if strings.Count(overview, "\n") > 23 || regexp.MustCompile(`.{81}`).MatchString(overview) {
		t.Error("it does not fit in 80 by 24 with a prompt")
	}
}

func TestEveryCommandHasAnExample(t *testing.T) {
	var walk func(*cobra.Command)
	walk = func(cmd *cobra.Command) {
		if cmd.Short == "" || !strings.Contains(cmd.Example, "chit") {
			t.Errorf("%s lacks a summary or an example", cmd.CommandPath())
		}
		for _, inner := range cmd.Commands() {
			walk(inner)
		}
	}
	walk(Root())
}

func TestHelpOffersTheDaemonOnlyWhereItIsTaken(t *testing.T) {
	for command, want := range map[string]bool{"gate": true, "hook install": true, "approve": false, "daemon token": false} {
		var text strings.Builder
		root := Root()
		root.SetOut(&text)
		root.SetArgs(append(strings.Fields(command), "--help"))
		if err := root.Execute(); err != nil || strings.Contains(text.String(), "--token-file FILE ") != want {
			t.Errorf("chit %s --help: %v\n%s", command, err, &text)
		}
	}
}
