package verifycli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// flagGroups are the headings of the help, with their flags. Any other flag comes last.
var flagGroups = [][2]string{
	{"Output", "list json allow-unproven kinds"},
	{"Whom to trust", "signer key identity guardian at"},
	{"What to expect", "expect expect-verdict strict subject audience content mode"},
	{"Grants", "grant revocation"},
	{"Logs and chains", "head checkpoint witness quorum witness-age fleet age-identity stream"},
	{"Credentials and hardware", "roots clock-skew bundle-id rp-id android-attestation-application-id"},
	{"Oracle, Buzz and payments", "owner agent action chain secret-file block-hash"},
}

// groupedUsage is cobra's usage text with the flags under headings.
func groupedUsage(cmd *cobra.Command) error {
	w := cmd.OutOrStderr()
	fmt.Fprintf(w, "Usage:\n  %s\n", cmd.UseLine())
	if cmd.Example != "" {
		fmt.Fprintf(w, "\nExamples:\n%s\n", cmd.Example)
	}
	if cmd.HasAvailableSubCommands() {
		fmt.Fprint(w, "\nAvailable Commands:\n")
	}
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			fmt.Fprintf(w, "  %-*s %s\n", sub.NamePadding(), sub.Name(), sub.Short)
		}
	}
	var grouped []string
	for _, group := range flagGroups {
		names := strings.Fields(group[1])
		printFlags(w, group[0], cmd.LocalFlags(), func(name string) bool { return slices.Contains(names, name) })
		grouped = append(grouped, names...)
	}
	printFlags(w, "Flags", cmd.LocalFlags(), func(name string) bool { return !slices.Contains(grouped, name) })
	printFlags(w, "Global Flags", cmd.InheritedFlags(), func(string) bool { return true })
	return nil
}

func printFlags(w io.Writer, heading string, all *pflag.FlagSet, belongs func(name string) bool) {
	set := pflag.NewFlagSet(heading, pflag.ContinueOnError)
	set.SortFlags = false
	all.VisitAll(func(flag *pflag.Flag) {
		if belongs(flag.Name) {
			set.AddFlag(flag)
		}
	})
	if set.HasAvailableFlags() {
		fmt.Fprintf(w, "\n%s:\n%s", heading, set.FlagUsages())
	}
}
