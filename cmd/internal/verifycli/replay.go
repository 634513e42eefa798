package verifycli

import (
	"errors"
	"fmt"
	"iter"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chit/chit"
	"github.com/chit/chit/audit"
	"github.com/chit/chit/cmd/internal/totals"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/internal/split"
)

// ParsePolicy reads a policy's YAML, naming its file in any error.
func ParsePolicy(name string, text []byte) (*policy.Policy, error) {
	p, err := policy.Parse(text)
	if err != nil {
		return nil, InFile(name, err)
	}
	return p, nil
}

// InFile names a file on each line of an error.
func InFile(name string, err error) error {
	return errors.New(name + ": " + strings.ReplaceAll(err.Error(), "\n", "\n"+name+": "))
}

// ReadPolicy reads the draft that a flag names, and gives nil if it names none.
func ReadPolicy(path string) (*policy.Policy, error) {
	if path == "" {
		return nil, nil
	}
	text, err := split.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return ParsePolicy(path, text)
}

// LogPath is the log that a command names, or else the one that own gives. Own may be nil.
func LogPath(args []string, own func() (string, error)) (string, error) {
	switch {
	case len(args) > 0:
		return args[0], nil
	case own == nil:
		return "", errors.New("name a log's folder or a bundle")
	}
	return own()
}

// A Prepare adds to the options of a replay, given the command and its arguments.
type Prepare func(*cobra.Command, []string, *audit.ReplayOptions) error

// Replay makes the replay command. Own, if not nil, finds the log when none is named,
// and each of prepare may add to the options.
func Replay(program string, own func() (string, error), prepare ...Prepare) *cobra.Command {
	var flags Flags
	var draftFile string
	cmd := &cobra.Command{
		Use:   "replay [LOG]",
		Short: "Verify a log and decide every request in it again",
		Long: `Verify a log or a bundle, and decide every request in it again under the policy of
that moment. It fails at the first entry that an honest gate would not have
written, and otherwise prints totals. Exits and flags are those of verify.

On a Motebit audit chain, it flags decisions that contradict the thresholds of
the file given with --identity; --policy then gives the tools' bands.`,
		Example: fmt.Sprintf("  %[1]s log/\n  %[1]s log/ --policy draft.yaml\n  %[1]s motebit.db --identity motebit.md", program),
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			path, err := LogPath(args, own)
			if err != nil {
				return err
			}
			draft, err := ReadPolicy(draftFile)
			if err != nil {
				return err
			}
			options := audit.ReplayOptions{Draft: draft}
			for _, add := range prepare {
				if err := add(cmd, args, &options); err != nil {
					return err
				}
			}
			return flags.verify(cmd, func(v *chit.Verifier) iter.Seq[chit.Result] {
				collectForReplay()
				r, counted := v.Replay(path, options)
				if counted != nil && r.Valid {
					totals.Add(&r, counted, draft != nil)
				}
				return slices.Values([]chit.Result{r})
			})
		},
	}
	flags.AddTrust(cmd)
	cmd.Flags().StringVar(&draftFile, "policy", "", "also show which decisions the draft policy in `FILE` would change")
	return cmd
}

// ReplayHeap is the heap near which a replay collects as often as it must.
const ReplayHeap = 88 << 20

// collectForReplay collects less often, since little is live at once. A large state must not triple for it.
func collectForReplay() {
	debug.SetGCPercent(200)
	debug.SetMemoryLimit(ReplayHeap)
}
