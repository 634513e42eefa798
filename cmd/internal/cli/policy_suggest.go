package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/cmd/internal/home"
	"github.com/chit/chit/cmd/internal/mcp"
	"github.com/chit/chit/cmd/internal/suggest"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/printable"
	"github.com/chit/chit/receipt"
)

func (g *globals) policySuggestCommand() *cobra.Command {
	var target serverFlags
	var timeout time.Duration
	var asJSON, fromLog bool
	cmd := &cobra.Command{
		Use:   "suggest {--name NAME -- SERVER... | --from-log}",
		Short: "Draft rules from an MCP server's tools, or from the log",
		Long: "Ask an MCP server for its tools, and print a rule for each to review and put under tools: in the\n" +
			"policy. No tool is called, and nothing changes until `chit policy seal`.\n\n" +
			"With --from-log, draft rules that would spare you the approvals that you have given.",
		Example: "  chit policy suggest --name files -- mcp-server-filesystem /srv/docs\n  chit policy suggest --from-log",
	}
	target.add(cmd)
	jsonFlag(cmd, &asJSON)
	cmd.Flags().DurationVar(&timeout, "timeout", 30*time.Second, "give up on the server after `DURATION`")
	cmd.Flags().BoolVar(&fromLog, "from-log", false, "draft narrow rules from the calls that were approved or observed; needs the passphrase")
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if !fromLog && len(args) == 0 && !cmd.Flags().Changed("name") {
			return errors.New("say what to draft rules from: --from-log, or an MCP server with --name NAME -- PROGRAM ARGS")
		}
		if !fromLog {
			return target.check(cmd, args)
		}
		if len(args) > 0 || cmd.Flags().Changed("name") || cmd.Flags().Changed("timeout") {
			return errors.New("--from-log reads the home's log, so it takes no server, --name or --timeout")
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if fromLog {
			return g.withHome(suggestFromLog)(cmd, args)
		}
		server, err := target.server(cmd, args)
		if err != nil {
			return err
		}
		return suggestFromServer(cmd, target.name, server, timeout, asJSON)
	}
	return cmd
}

func suggestFromServer(cmd *cobra.Command, name string, server mcp.Server, timeout time.Duration, asJSON bool) error {
	// The server has a process group of its own, which the terminal's signals do not reach.
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	rules, err := mcp.Suggest(ctx, name, server, cmd.ErrOrStderr())
	if err != nil {
		return err
	}
	if asJSON {
		return printable.JSON(cmd.OutOrStdout(), map[string]any{"tools": rules})
	}
	if len(rules) == 0 {
		ui.Say(cmd, "the server has no tools")
		return nil
	}
	for _, rule := range rules {
		fmt.Fprint(cmd.OutOrStdout(), rule.YAML())
	}
	ui.Say(cmd, "these are guesses from the server's own words: "+
		"review them, add them under tools: in policy.yaml, then run `chit policy seal`")
	return nil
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
	ui.Say(cmd, "review these, merge them into %s and run `chit policy seal`; auditors read a sealed rule, and it cannot be erased",
		h.Dir.Path(homedir.DraftFile))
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
