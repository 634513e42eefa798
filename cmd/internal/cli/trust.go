package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chit/chit"
	"github.com/chit/chit/cmd/internal/home"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/cmd/internal/verifycli"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/printable"
	"github.com/chit/chit/internal/split"
	"github.com/chit/chit/receipt"
)

// maxLeftOut is how many receipts that do not count are named.
const maxLeftOut = 10

type trustFlags struct {
	as            string
	options       chit.Options
	identities    []string
	delegatedOnly bool
	json          bool
}

func (g *globals) trustCommand() *cobra.Command {
	var f trustFlags
	cmd := &cobra.Command{
		Use: "trust PATH...", Short: "Show one identity's own record with each agent that has worked for it",
		Long: `Count, for each agent, the verified receipts that it gave one identity: those that
you pass as that agent signed them, and those nested directly in the identity's
own. A repeated receipt counts once. What others delegated never counts.

The record is this identity's experience, not a reputation. It is worked out
afresh each time, and no gate reads it.`,
		Example: "  chit trust receipts/\n  chit trust --as agent.md --delegated-only --json receipts.jsonl",
		Args:    cobra.MinimumNArgs(1),
		RunE:    func(cmd *cobra.Command, paths []string) error { return g.trust(cmd, &f, paths) },
	}
	set := cmd.Flags()
	set.StringVar(&f.as, "as", "", "the `ID`, or identity file, whose record it is (default the home's agent)")
	set.BoolVar(&f.delegatedOnly, "delegated-only", false, "count only receipts that are nested in the identity's own")
	set.StringArrayVar(&f.options.Keys, "key", nil, "an `ID=KEY` that you trust, for an id that does not derive from its key (repeats)")
	set.StringArrayVar(&f.identities, "identity", nil, "an identity `FILE`, for keys that have changed (repeats)")
	set.StringArrayVar(&f.options.Guardians, "guardian", nil, "a guardian's `KEY`, to accept its recoveries (repeats)")
	set.BoolVar(&f.json, "json", false, "print one line of JSON for each counterparty")
	return cmd
}

func (g *globals) trust(cmd *cobra.Command, f *trustFlags, paths []string) error {
	self, err := g.trustSelf(cmd, f)
	if err != nil {
		return err
	}
	for _, path := range f.identities {
		text, err := split.ReadFile(path)
		if err != nil {
			return fmt.Errorf("--identity: %w", err)
		}
		f.options.Identities = append(f.options.Identities, text)
	}
	f.options.Keys, err = verifycli.ExpandKeys(f.options.Keys)
	if err != nil {
		return err
	}
	progress := ui.NewProgress(cmd, "checked")
	f.options.Progress = progress.Add
	v, err := chit.NewVerifier(f.options)
	if err != nil {
		return err
	}
	tally := receipt.NewTally(self)
	tally.DelegatedOnly = f.delegatedOnly
	verified, leftOut := 0, 0
	for r := range v.Tally(tally, cmd.InOrStdin(), paths...) {
		switch {
		case !r.Judged() && r.Errors[0].Code == check.CodeUnreadable:
			progress.Clear()
			return fmt.Errorf("%s: %w", r.Source, r.Err())
		case r.Type != "receipt" && r.Type != "unknown":
		case r.Status == chit.Verified:
			verified++
		default:
			leftOut++
			if leftOut <= maxLeftOut {
				progress.Clear()
				ui.Say(cmd, "left out %s:%d, which is %s: %.300s", r.Source, max(r.Line, 1), r.Status, r.Err())
			}
		}
	}
	progress.Clear()
	const header = "COUNTERPARTY\tFIRST SEEN\tCOMPLETED\tFAILED\tDENIED"
	if err := printList(cmd, f.json, tally.Counterparties(), header, counterpartyCells); err != nil {
		return err
	}
	ui.Say(cmd, "the record of %s; receipts: %d verified, %d repeated, %d left out", self, verified, tally.Repeats, leftOut)
	if verified == 0 {
		return ui.ExitRefused
	}
	return nil
}

// trustSelf finds whose record it is. Its identity file, if any, joins the trusted ones.
func (g *globals) trustSelf(cmd *cobra.Command, f *trustFlags) (string, error) {
	path := f.as
	switch {
	case !cmd.Flags().Changed("as"):
		h, err := g.openHome(cmd)
		if err == nil {
			err = h.CheckInitialized(cmd.Context())
		}
		if err != nil {
			return "", fmt.Errorf("%w\nor name the identity whose record it is with --as", err)
		}
		path = h.IdentityPath(home.RoleAgent)
	case f.as == "":
		return "", errors.New("--as is empty; give it a value or leave it out")
	case !homedir.Exists(path) && !strings.EqualFold(filepath.Ext(path), ".md"):
		return f.as, nil
	}
	self, err := home.ReadIdentity(path)
	if err != nil {
		return "", err
	}
	f.options.Identities = append(f.options.Identities, self.Text)
	return self.File.ID, nil
}

func counterpartyCells(p receipt.Counterparty) string {
	return fmt.Sprintf("%s\t%s\t%d\t%d\t%d", printable.Clip(p.ID, 80), check.Time(p.FirstSeen), p.Completed, p.Failed, p.Denied)
}
