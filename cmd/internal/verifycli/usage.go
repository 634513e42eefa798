package verifycli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// refuseClash stops a word from being taken for a command when it also names a path, which would then go unchecked.
func refuseClash(cmd *cobra.Command, _ []string) error {
	for c := cmd; c.HasParent(); c = c.Parent() {
		verify := c.Parent()
		if verify.Flags().Lookup("kinds") == nil || hasFlagUnknownTo(verify, cmd) {
			continue
		}
		if _, err := os.Lstat(c.Name()); err == nil {
			return fmt.Errorf("%q is both a command and a path here; write ./%[1]s to check the path, or run the command from another folder",
				c.Name())
		}
	}
	return nil
}

// hasFlagUnknownTo reports whether cmd was given a flag that shows that other was not meant.
func hasFlagUnknownTo(other, cmd *cobra.Command) (found bool) {
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) { found = found || flag.Changed && other.Flags().Lookup(flag.Name) == nil })
	return found
}

// A singleValue is the value of a flag that does not repeat, where pflag would keep only the last.
type singleValue struct {
	pflag.Value
	given *string
}

func (v *singleValue) Set(text string) error {
	if v.given != nil && *v.given != text {
		return fmt.Errorf("it takes one value, and was given %q already", *v.given)
	}
	v.given = &text
	return v.Value.Set(text)
}

// refuseRepeats makes a second, different value of any flag an error.
func refuseRepeats(set *pflag.FlagSet) {
	set.VisitAll(func(flag *pflag.Flag) {
		_, repeats := flag.Value.(pflag.SliceValue)
		_, done := flag.Value.(*singleValue)
		if !repeats && !done && flag.Value.Type() != "bool" {
			flag.Value = &singleValue{Value: flag.Value}
		}
	})
}

// isNoDemand reports whether a flag has the value that stands for its absence.
func isNoDemand(flag *pflag.Flag) bool {
	value := flag.Value.String()
	return value == flag.DefValue && (value == "0" || value == "0s")
}
