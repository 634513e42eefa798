package cli

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/cmd/internal/home"
	"github.com/chit/chit/cmd/internal/suggest"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/printable"
	"github.com/chit/chit/receipt"
)

// policySuggestCommand adds --from-log to the command that drafts rules from a server's tools.
func (g *globals) policySuggestCommand() *cobra.Command {
	cmd := suggestCommand()
	fromLog := cmd.Flags().Bool("from-log", false, "draft narrow rules from the calls that were approved or observed; needs the passphrase")
	cmd.Use, cmd.Short = "suggest {--name NAME -- SERVER... | --from-log}", "Draft rules from an MCP server's tools, or from the log"
	cmd.Example += "\n  chit policy suggest --from-log"
	fromServer, checkArgs := cmd.RunE, cmd.Args
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		switch {
		case !*fromLog && checkArgs != nil:
			return checkArgs(cmd, args)
		case *fromLog && (len(args) > 0 || cmd.Flags().Changed("name") || cmd.Flags().Changed("timeout")):
			return errors.New("--from-log reads the home's log, so it takes no server, --name or --timeout")
		case *fromLog:
			delete(cmd.Flag("name").Annotations, cobra.BashCompOneRequiredFlag)
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *fromLog {
			return g.withHome(suggestFromLog)(cmd, args)
		}
		return fromServer(cmd, args)
	}
	return cmd
}

func suggestFromLog(cmd *cobra.Command, h *home.Home, _ []string) error {
	view, err := h.View(cmd.Context())
	if err != nil {
		return err
	}
	requests, err := openRequests(cmd, h)
	if err != nil {
		return err
	}
	history := &askedCalls{requests: requests, asked: map[string]gate.Request{}}
	if err := readLog(cmd, h.Dir.Path(homedir.LogDir), history.add); err != nil {
		return err
	}
	isPerson := func(name string) bool {
		pseudonyms, err := gate.SubjectPseudonyms(string(h.Dir), name)
		return err != nil || len(pseudonyms) > 0
	}
	draft := suggest.FromCalls(view.State.Governance.Upgraded(), history.approved(), slices.Collect(maps.Values(history.refused)), isPerson)
	if asJSON, _ := cmd.Flags().GetBool("json"); asJSON {
		return printable.JSON(cmd.OutOrStdout(), draft)
	}
	for _, note := range draft.Notes {
		ui.Say(cmd, "%s", note)
	}
	if len(draft.Tools)+len(draft.Commands) == 0 {
		ui.Say(cmd, "no approved or observed call in the log gives a narrow rule")
		return nil
	}
	text, err := draft.YAML()
	if err != nil {
		return fmt.Errorf("writing the rules: %w", err)
	}
	ui.Say(cmd, "review these, merge them into policy.yaml and run `chit policy seal`; auditors read a sealed rule, and it cannot be erased")
	_, err = io.WriteString(cmd.OutOrStdout(), text)
	return err
}

// askedCalls follows the calls that asked, by the hash of their arguments, to their answers.
type askedCalls struct {
	requests       func(*audit.Entry) (gate.Request, bool)
	asked, refused map[string]gate.Request
	accepted       []string
}

func (a *askedCalls) add(e *audit.Entry) {
	hash := e.About().ArgsHash
	doc := canon.Value(e.Document).Doc()
	switch {
	case e.Call != nil && (e.Call.Decision == governance.Ask || e.Call.Would == governance.Ask):
		// What held a secret is no pattern for what may run unasked.
		if r, kept := a.requests(e); kept && e.StoredHash == "" {
			a.asked[hash] = r
		}
		if e.Call.Would == governance.Ask {
			a.accepted = append(a.accepted, hash)
		}
	case e.RanOnPrompt(), e.Type == governance.EventDecision && e.Call.Approval != "" && e.Call.Decision == governance.Allow:
		a.accepted = append(a.accepted, hash)
	case e.Type == governance.EventApproval && doc.Text("verdict") == receipt.Approved:
		a.accepted = append(a.accepted, hash)
	case e.Type == governance.EventApproval, e.Outcome != nil && e.Outcome.Prompted:
		if a.refused == nil {
			a.refused = map[string]gate.Request{}
		}
		a.refused[hash] = a.asked[hash]
	}
}

func (a *askedCalls) approved() (calls []gate.Request) {
	for _, hash := range slices.Compact(slices.Sorted(slices.Values(a.accepted))) {
		r, kept := a.asked[hash]
		if _, refused := a.refused[hash]; kept && !refused {
			calls = append(calls, r)
		}
	}
	return calls
}
