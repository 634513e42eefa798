package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/payload"
	"github.com/chit/chit/internal/printable"
	"github.com/chit/chit/receipt"
)

// A draft for an approver who is elsewhere opens its args_hash with these two members, which are not signed.
// The arguments travel as text, so that no tool on the way rounds a number.
const (
	saltMember     = "salt"
	argsTextMember = "args_text"
)

// printDraft prints a decision unsigned. The call is nil if it could not be opened.
func printDraft(cmd *cobra.Command, decision *receipt.Approval, call *gate.WaitingCall) error {
	doc, err := canon.Marshal(decision)
	if err != nil {
		return err
	}
	if call != nil && call.Args != "" {
		doc = doc.With(saltMember, canon.String(call.Salt)).With(argsTextMember, canon.String(call.Args))
		ui.Say(cmd, "the draft holds the exact arguments, so send it privately; the signed decision does not")
	}
	return printable.JSONLine(cmd.OutOrStdout(), doc.AppendWithout(nil, "motebit_id", "public_key", "device_id", "resolved_at"))
}

// openDraft checks the arguments in a draft against its salted args_hash. It gives them, if there are any, and the rest of the draft.
func openDraft(draft canon.Doc) (args string, rest []byte, err error) {
	if !draft.Has(saltMember) && !draft.Has(argsTextMember) {
		return "", draft.Value(), nil
	}
	var claimed []string
	if draft.Has(argsTextMember) {
		claimed = append(claimed, draft.Text(argsTextMember))
	}
	if draft.Has("args") {
		claimed = append(claimed, string(draft.Get("args")))
	}
	for _, args = range claimed {
		opening := payload.Payload{Salt: draft.Text(saltMember), Value: args}
		if opening.Hash() != draft.Text("args_hash") {
			return "", nil, errors.New("not signed: the draft's arguments are not those that its args_hash covers; ask for a new draft")
		}
	}
	if args == "" {
		return "", nil, fmt.Errorf("not signed: the draft has a %s, but its arguments have been taken out", saltMember)
	}
	return args, draft.AppendWithout(nil, saltMember, argsTextMember, "args"), nil
}

func (g *globals) signApprovalCommand() *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use: "approval [FILE]", Short: "Sign a yes or no to one tool call",
		Long: "Sign a yes or no to one tool call; the gate is not told. Give tool_name, risk_level (0 to 4), verdict (approved\n" +
			"or denied), and args or args_hash. Optional: approval_id, requested_at, resolved_at, denied_reason, run_id.\n\n" +
			"For a draft from `chit approve --draft`, show the call, checked against the hash that is signed, and ask first.",
		Example: `  echo '{"tool_name":"pay","args":{"to":"acme"},"risk_level":4,"verdict":"approved"}' | chit sign approval`,
	}
	cmd.Flags().BoolVar(&yes, "yes", false, "do not ask before signing a gate's draft")
	sign := func(in *signInput) ([]byte, error) { return signApproval(cmd, in, yes) }
	return g.signCommand(cmd, signKind{asOwner: true, kind: "approval-decision", sign: sign})
}

func signApproval(cmd *cobra.Command, in *signInput, yes bool) ([]byte, error) {
	args, rest, err := openDraft(in.Doc)
	if err != nil {
		return nil, err
	}
	var r receipt.Approval
	if err := r.ReadDraft(rest); err != nil {
		return nil, err
	}
	if err := in.setAuthor(&r.Author); err != nil {
		return nil, err
	}
	signed, err := r.Sign(in.by.Key) // first, so that only a sound draft is shown
	switch {
	case err != nil:
		return nil, err
	case args != "":
		showLine(cmd, "verdict", r.Verdict)
		showLine(cmd, "tool", fmt.Sprintf("%s (%s)", r.ToolName, identity.Band(r.RiskLevel)))
		showArguments(cmd, r.ToolName, args)
	case r.RunID != "" && !in.Has("args") && r.Verdict == receipt.Approved:
		ui.Say(cmd, "warning: the draft does not hold the call's arguments, so this approves %.80q unseen", r.ToolName)
	default:
		return signed, nil
	}
	return signed, confirmAtTerminal(cmd, yes, "Sign this?")
}
