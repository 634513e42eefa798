package verifycli

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chit/chit"
	"github.com/chit/chit/audit"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/internal/money"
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
				// Little is live at once, so collecting less often is cheap. A large state must not triple for it.
				debug.SetGCPercent(200)
				debug.SetMemoryLimit(replayHeap)
				r, totals := v.Replay(path, options)
				if totals != nil && r.Valid {
					addTotals(&r, totals, draft != nil)
				}
				return slices.Values([]chit.Result{r})
			})
		},
	}
	flags.AddTrust(cmd)
	cmd.Flags().StringVar(&draftFile, "policy", "", "also show which decisions the draft policy in `FILE` would change")
	return cmd
}

func addTotals(r *chit.Result, t *audit.Totals, drafted bool) {
	if r.Details == nil {
		r.Details = map[string]any{}
	}
	r.Details["totals"] = t
	fact := func(label, format string, args ...any) {
		r.Facts = append(r.Facts, chit.Fact{Label: label, Text: fmt.Sprintf(format, args...)})
	}
	if t.Observing {
		r.Facts = slices.Insert(r.Facts, 0, chit.Fact{Label: "observing", Text: t.DescribeObserving()})
	}
	if t.Version1 > 0 {
		fact("version 1", "%s", t.DescribeVersion1())
	}
	for _, b := range t.Bands {
		if b.Allow+b.Ask+b.Deny > 0 {
			fact(b.Band.String(), "%d allowed, %d asked, %d denied", b.Allow, b.Ask, b.Deny)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(t.Spend)) {
		fact("spent", "%s under grant %s", money.Dollars(t.Spend[id]), id)
	}
	if t.ApprovedSpend > 0 {
		fact("spent", "%s outside any grant", money.Dollars(t.ApprovedSpend))
	}
	if t.Approvals+t.Unsigned > 0 {
		fact("approvals", "%d signed decisions, and %d unsigned ones at a host's prompt", t.Approvals, t.Unsigned)
	}
	if t.Erasures > 0 {
		fact("erasures", "%d certified", t.Erasures)
	}
	if r.Type == "audit-chain" { // Motebit records none of the rest
		return
	}
	fact("no outcome", "%d allowed calls never reported back", t.NoOutcome)
	if drafted {
		fact("the draft", "would change %d decisions", t.Changed)
	}
	if t.Uncertain > 0 {
		fact("uncertain", "%d decisions rest on arguments or senders that were not opened, or not kept whole; "+
			"the owner opens them with `chit audit replay --payloads`", t.Uncertain)
	}
	for _, c := range t.Changes {
		caveat := ""
		if c.Uncertain {
			caveat = "; uncertain, since the log lacks the facts for that guard"
		}
		fact("", "entry %d, %s: %s would be %s (%s%s)", c.Index, c.Tool, c.Was, c.Would, c.Reason, caveat)
	}
}

// replayHeap is the heap near which a replay collects as often as it must.
const replayHeap = 88 << 20
