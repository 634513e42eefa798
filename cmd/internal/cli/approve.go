package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/home"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/money"
	"github.com/chit/chit/internal/printable"
	"github.com/chit/chit/internal/split"
	"github.com/chit/chit/receipt"
)

func (g *globals) approvalsCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "approvals", Short: "List the calls that wait for approval", Args: cobra.NoArgs,
		Long: "List the calls that wait for approval, and those approved but not yet used.\n" +
			"Their arguments are encrypted; `chit approve ID` shows them.",
		Example: "  chit approvals",
		RunE: func(cmd *cobra.Command, _ []string) error {
			view, err := g.view(cmd)
			if err != nil {
				return err
			}
			calls := view.Pending(time.Now())
			if len(calls) == 0 {
				ui.Say(cmd, "nothing is waiting")
			}
			return printList(cmd, asJSON, calls, "ID\tTOOL\tRISK\tAMOUNT\tAPPROVALS\tEXPIRES", func(w *gate.PendingCall) string {
				amount := "-"
				if w.Amount > 0 {
					amount = money.Dollars(w.Amount)
				}
				return fmt.Sprintf("%s\t%s\t%s\t%s\t%d of %d\t%s", w.Approval, printable.Safe(w.Tool), w.Risk,
					amount, len(w.Approvers), w.Needed, check.Time(w.ExpiresAt/1000*1000))
			})
		},
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}

// answerFlags say how the owner answers a waiting call.
type answerFlags struct {
	verdict, reason, signed string
	yes, draft, asJSON      bool
}

func (g *globals) approveCommand() *cobra.Command {
	a := &answerFlags{verdict: receipt.Approved}
	return g.answerCommand(a, &cobra.Command{
		Use:   "approve ID",
		Short: "See a waiting call and sign its approval",
		Long: `Show a waiting call with its exact arguments, and sign an approval. The same call
is then allowed once, until it expires.

Under a quorum, give each other approver the output of --draft. They see the
call and sign it on their own machine with ` + "`chit sign approval`" + `, and --signed
records the result. To approve from a browser, see ` + "`chit approver`" + `.`,
		Example: "  chit approve 7f3a9c1e52d0\n  chit approve 7f3a9c1e52d0 --draft > call.json\n  chit approve --signed decision.json",
	})
}

func (g *globals) denyCommand() *cobra.Command {
	a := &answerFlags{verdict: receipt.Denied}
	cmd := g.answerCommand(a, &cobra.Command{
		Use:     "deny ID",
		Short:   "Refuse a waiting call, or withdraw its approval",
		Long:    "Sign a denial. The same call is then denied, even under a grant, until it would have expired.",
		Example: "  chit deny 7f3a9c1e52d0 --reason 'wrong account'",
	})
	cmd.Flags().StringVar(&a.reason, "reason", "", "`TEXT` for the signed denial, which auditors will see")
	return cmd
}

func (g *globals) answerCommand(a *answerFlags, cmd *cobra.Command) *cobra.Command {
	cmd.Args = cobra.MaximumNArgs(1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return g.answerCall(cmd, a, args) }
	cmd.Flags().BoolVar(&a.yes, "yes", false, "do not ask before signing")
	cmd.Flags().BoolVar(&a.draft, "draft", false, "show the call, and print the decision unsigned for another approver")
	cmd.Flags().StringVar(&a.signed, "signed", "", "record the decision in `FILE`, which another approver signed")
	cmd.Flags().BoolVar(&a.asJSON, "json", false, "print the signed decision")
	return cmd
}

func (g *globals) answerCall(cmd *cobra.Command, a *answerFlags, args []string) error {
	if a.signed != "" {
		return g.presentDecision(cmd, a, args)
	}
	if len(args) == 0 {
		return errors.New("name the waiting call; `chit approvals` lists them")
	}
	view, err := g.view(cmd)
	if err != nil {
		return err
	}
	id := strings.ToLower(strings.TrimSpace(args[0]))
	// Nobody should type a passphrase for a call that is not waiting.
	if _, err := view.Draft(id, a.verdict, a.reason, time.Now()); err != nil {
		return err
	}
	return g.asOwner(cmd, func(s *home.OwnerSession) error { return a.answer(cmd, s, view, id) })
}

func (a *answerFlags) answer(cmd *cobra.Command, s *home.OwnerSession, view *gate.View, id string) error {
	// A denial is safe to sign unseen, and must work when the arguments are gone.
	call, err := view.Reveal(id, s.Owner.Vault.Identities())
	if err == nil {
		showCall(cmd, view.State.Waiting(id), call)
	} else if a.verdict == receipt.Approved {
		return err
	}
	if a.verdict == receipt.Approved && !a.yes && !a.draft {
		if err := confirm(cmd, "Approve this call?"); err != nil {
			return err
		}
	}
	decision, err := view.Draft(id, a.verdict, a.reason, time.Now())
	if err != nil {
		return err
	}
	if a.draft {
		return printDraft(cmd, decision, call)
	}
	decision.ID = s.Owner.File.ID
	signed, err := decision.Sign(s.Owner.Key)
	if err != nil {
		return err
	}
	return a.present(cmd, s.Gate, signed)
}

func showLine(cmd *cobra.Command, label, text string) {
	if text != "" {
		fmt.Fprintf(cmd.ErrOrStderr(), "%-10s %s\n", label, printable.Safe(text))
	}
}

func showCall(cmd *cobra.Command, w *governance.Waiting, call *gate.WaitingCall) {
	showLine(cmd, "tool", fmt.Sprintf("%s (%s)", w.Tool, w.Risk))
	if w.Amount > 0 {
		showLine(cmd, "amount", money.Dollars(w.Amount))
	}
	showLine(cmd, "asked", fmt.Sprintf("%s, by %s", check.Time(w.AskedAt), cmp.Or(call.Sender, w.Sender)))
	showLine(cmd, "session", call.Session)
	showLine(cmd, "folder", call.Dir)
	showArguments(cmd, w.Tool, call.Args)
}

func showArguments(cmd *cobra.Command, tool, exact string) {
	for _, text := range reviewCall(tool, exact) {
		showLine(cmd, "review", text)
	}
	if exact == "" {
		showLine(cmd, "arguments", "not kept, since the session is secret")
		return
	}
	args := jsontext.Value(exact)
	_ = args.Indent(jsontext.WithIndent("  ")) // what cannot be indented is shown as it is
	label := "arguments"
	for text := range strings.Lines(string(args)) {
		showLine(cmd, label, strings.TrimSuffix(text, "\n"))
		label = ""
	}
}

func (g *globals) presentDecision(cmd *cobra.Command, a *answerFlags, args []string) error {
	if a.draft || a.reason != "" {
		return errors.New("--signed records a decision as it was signed, so it takes neither --draft nor --reason")
	}
	signed, err := split.ReadFile(a.signed)
	if err != nil {
		return err
	}
	doc, err := canon.Parse(signed)
	if id := doc.Text("approval_id"); err == nil && len(args) > 0 && !strings.EqualFold(id, strings.TrimSpace(args[0])) {
		return fmt.Errorf("%s answers the call %.40q, not %.40q; nothing was recorded", a.signed, id, args[0])
	}
	opened, err := g.openGate(cmd)
	if err != nil {
		return err
	}
	defer opened.Close()
	return a.present(cmd, opened, signed)
}

func (a *answerFlags) present(cmd *cobra.Command, to *gate.Gate, signed []byte) error {
	doc, err := canon.Parse(signed)
	if err != nil || !doc.Get("verdict").Is(a.verdict) {
		return fmt.Errorf("%s is not a decision whose verdict is %s", a.signed, a.verdict)
	}
	missing, err := to.Resolve(cmd.Context(), signed)
	if err != nil {
		return err
	}
	if a.asJSON {
		return printable.JSONLine(cmd.OutOrStdout(), doc.Value())
	}
	_, err = fmt.Fprintln(cmd.OutOrStdout(), a.verdict, printable.Safe(doc.Text("approval_id")))
	if missing > 0 {
		ui.Say(cmd, "the quorum needs %d more; see `chit approve --help`", missing)
	}
	return err
}
