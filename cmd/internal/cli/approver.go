package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/console"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/money"
	"github.com/chit/chit/internal/passkey"
	"github.com/chit/chit/internal/printable"
)

const maxApproverName = 64

func (g *globals) approverCommand() *cobra.Command {
	return ui.Group("approver", "Let people approve calls from a browser, with a passkey",
		"  chit approver invite ana\n  chit approver add ana --max-amount '$500'",
		g.approverInviteCommand(), g.approverAddCommand(), g.approverListCommand(), g.approverRemoveCommand())
}

// A team is a home's approvers: those who are sealed, and those who are invited.
type team struct {
	dir     homedir.Dir
	gov     *governance.Verified
	quorum  *policy.Quorum // empty if the policy has none
	invited []*console.Invitation
}

func (g *globals) readTeam(cmd *cobra.Command) (*team, error) {
	dir, view, err := g.viewWithDir(cmd)
	if err != nil {
		return nil, err
	}
	gov := view.State.Governance
	return &team{dir: dir, gov: gov, quorum: cmp.Or(gov.Quorum, new(policy.Quorum)), invited: console.Invitations(dir, time.Now())}, nil
}

func (t *team) isSealed(name string) bool {
	_, listed := t.quorum.Approvers[name]
	return listed || t.quorum.Passkey(name) != nil
}

func (t *team) invitation(name string) *console.Invitation {
	for _, i := range t.invited {
		if i.Name == name {
			return i
		}
	}
	return nil
}

// checkNewcomer says why a name cannot be enrolled at an origin.
func (t *team) checkNewcomer(name, origin string) error {
	isOdd := func(r rune) bool {
		return !unicode.In(r, unicode.L, unicode.M, unicode.N) && !strings.ContainsRune(" .-_@'", r)
	}
	switch {
	case name == "" || utf8.RuneCountInString(name) > maxApproverName || strings.TrimSpace(name) != name || strings.ContainsFunc(name, isOdd):
		return fmt.Errorf("an approver's name is up to %d letters, digits, spaces and . - _ @ '", maxApproverName)
	case strings.EqualFold(name, "owner"):
		return errors.New("the name owner stands for the owner's own key; choose another")
	case t.isSealed(name):
		return fmt.Errorf("%s is an approver already; to replace their key, run `chit approver remove` first", name)
	case t.gov.Version() == 1:
		return errors.New("passkeys need version 2 of the policy; run `chit policy seal`, which moves the home to it")
	case t.quorum.Console != nil && t.quorum.Console.Origin != origin:
		return fmt.Errorf("the other approvers' passkeys are for %s, and a home has one console", t.quorum.Console.Origin)
	}
	return nil
}

// origin is where an invitation leads: where a flag says, else the sealed policy, else the last console.
func (t *team) origin(flag string) (string, error) {
	if flag == "" && t.quorum.Console != nil {
		return t.quorum.Console.Origin, nil
	}
	url := cmp.Or(flag, console.LastOrigin(t.dir))
	if url == "" {
		return "", errors.New("no console has served this home; start `chit daemon --console 127.0.0.1:8700`, or give --console-url")
	}
	return passkey.ParseOrigin(url)
}

func (g *globals) approverInviteCommand() *cobra.Command {
	var url string
	var asJSON bool
	cmd := &cobra.Command{
		Use: "invite NAME", Short: "Print a link at which someone makes a passkey", Args: cobra.ExactArgs(1),
		Long: `Print a link to the console that works once, for 15 minutes. The person makes a
passkey there and is shown a code. Nothing counts until you give that code to
` + "`chit approver add`" + `. NAME goes into the log, where auditors see it.`,
		Example: "  chit approver invite ana",
		RunE: func(cmd *cobra.Command, args []string) error {
			t, err := g.readTeam(cmd)
			if err != nil {
				return err
			}
			origin, err := t.origin(url)
			if err == nil {
				err = t.checkNewcomer(args[0], origin)
			}
			if err != nil {
				return err
			}
			invitation, link, err := console.Invite(t.dir, args[0], origin, time.Now())
			if err != nil {
				return err
			}
			if asJSON {
				return printable.JSON(cmd.OutOrStdout(), map[string]any{"name": args[0], "link": link, "expires_at": invitation.ExpiresAt})
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), link)
			ui.Say(cmd, "the link works once, for 15 minutes; when they have a code, run `chit approver add %q`", args[0])
			return err
		},
	}
	cmd.Flags().StringVar(&url, "console-url", "", "the console's `URL` (default the sealed one, else where it last ran)")
	jsonFlag(cmd, &asJSON)
	return cmd
}

type addApproverFlags struct {
	code, upTo, maxAmount string
	seal                  sealFlags
}

func (g *globals) approverAddCommand() *cobra.Command {
	var f addApproverFlags
	cmd := &cobra.Command{
		Use: "add NAME", Short: "Confirm an invited person's code, and seal their passkey", Args: cobra.ExactArgs(1),
		Long: `Take the code from the invited person's screen, in person or on a call, and seal
their passkey into the policy's quorum. With no quorum, start one of threshold 1
that includes you. They may approve up to R3_EXECUTE, and money only if you say so.`,
		Example: "  chit approver add ana --max-amount '$500'\n  chit approver add ben --up-to R2_WRITE --code 7Q2M-XK4D-90TB-HW6E",
		RunE:    func(cmd *cobra.Command, args []string) error { return g.addApprover(cmd, args[0], &f) },
	}
	cmd.Flags().StringVar(&f.code, "code", "", "the `CODE` on their screen; it is asked for if left out")
	cmd.Flags().StringVar(&f.upTo, "up-to", "", "the highest `BAND` that they may approve (default R3_EXECUTE, or R4_MONEY with --max-amount)")
	cmd.Flags().StringVar(&f.maxAmount, "max-amount", "", "the most, in `DOLLARS`, that they may approve in one call")
	cmd.Flags().BoolVar(&f.seal.yes, "yes", false, "do not ask before signing")
	jsonFlag(cmd, &f.seal.asJSON)
	return cmd
}

func (f *addApproverFlags) limits(cmd *cobra.Command) (e console.Enrolment, err error) {
	e.UpTo = identity.Execute
	if cmd.Flags().Changed("max-amount") {
		micro, ok := money.ParseDollars("$" + strings.TrimPrefix(strings.TrimSpace(f.maxAmount), "$"))
		if !ok {
			return e, fmt.Errorf("--max-amount takes dollars above zero, such as 500 or '$12.50', not %.40q", f.maxAmount)
		}
		e.UpTo, e.MaxAmount = identity.Money, money.Dollars(micro)
	}
	if cmd.Flags().Changed("up-to") {
		if err := e.UpTo.UnmarshalText([]byte(f.upTo)); err != nil {
			return e, fmt.Errorf("--up-to: %w", err)
		}
	}
	if e.MaxAmount != "" && e.UpTo != identity.Money {
		return e, fmt.Errorf("money is R4_MONEY, so --max-amount does not go with --up-to %s", e.UpTo)
	}
	return e, nil
}

func (g *globals) addApprover(cmd *cobra.Command, name string, f *addApproverFlags) error {
	e, err := f.limits(cmd)
	if err != nil {
		return err
	}
	t, err := g.readTeam(cmd)
	if err != nil {
		return err
	}
	e.Invitation, e.Owner = t.invitation(name), t.gov.OwnerKey
	switch {
	case e.Invitation == nil:
		return fmt.Errorf("%.80q has no invitation, or it has expired; run `chit approver invite`", name)
	case e.Key == "":
		return fmt.Errorf("%.80q has not made a passkey at the invitation's link yet", name)
	}
	if err := t.checkNewcomer(name, e.Origin); err != nil {
		return err
	}
	if err := confirmCode(cmd, e.Invitation, f.code); err != nil {
		return err
	}
	e.ConsoleKey, err = console.EnsureKey(t.dir)
	if err != nil {
		return err
	}
	if err := g.sealEdit(cmd, f.seal, func(text []byte) ([]byte, error) { return console.AddApprover(text, e) }); err != nil {
		return err
	}
	return e.Remove(t.dir)
}

// confirmCode never shows the code: the owner must get it from the approver.
func confirmCode(cmd *cobra.Command, i *console.Invitation, typed string) error {
	if typed == "" {
		err := atTerminal(cmd, func(tty *os.File) error {
			fmt.Fprintf(cmd.ErrOrStderr(), "The code on the screen of %s: ", printable.Safe(i.Name))
			typed, _ = bufio.NewReader(tty).ReadString('\n')
			return nil
		})
		if err != nil {
			return fmt.Errorf("%w; pass the code on their screen with --code", err)
		}
	}
	if !i.HasCode(typed) {
		return errors.New("that is not the code of the passkey that was offered, so nothing was sealed; " +
			"if you typed it right, someone else has used the link: invite them again")
	}
	return nil
}

func (g *globals) approverRemoveCommand() *cobra.Command {
	var how sealFlags
	cmd := &cobra.Command{
		Use: "remove NAME", Short: "Take an approver out of the quorum, or withdraw an invitation", Args: cobra.ExactArgs(1),
		Long: "Seal the policy without an approver. Their sessions end at once, and calls that were\n" +
			"waiting must ask again. What they approved before stays in the log, and still verifies.",
		Example: "  chit approver remove ana",
		RunE:    func(cmd *cobra.Command, args []string) error { return g.removeApprover(cmd, args[0], how) },
	}
	cmd.Flags().BoolVar(&how.yes, "yes", false, "do not ask before signing")
	jsonFlag(cmd, &how.asJSON)
	return cmd
}

func (g *globals) removeApprover(cmd *cobra.Command, name string, how sealFlags) error {
	t, err := g.readTeam(cmd)
	if err != nil {
		return err
	}
	switch invitation := t.invitation(name); {
	case t.isSealed(name) && len(t.quorum.Approvers)+len(t.quorum.Passkeys) <= t.quorum.Threshold:
		return fmt.Errorf("the quorum needs %d approvers, and would have fewer; add another first, "+
			"or edit the quorum in policy.yaml and run `chit policy seal`", t.quorum.Threshold)
	case t.isSealed(name):
		return g.sealEdit(cmd, how, func(text []byte) ([]byte, error) { return console.RemoveApprover(text, name) })
	case invitation == nil:
		return fmt.Errorf("%.80q is neither an approver nor invited; `chit approver list` shows who is", name)
	default:
		if err := invitation.Remove(t.dir); err != nil {
			return err
		}
	}
	return ui.Print(cmd, how.asJSON, map[string]string{"withdrawn": name}, "the invitation of "+printable.Safe(name)+" is withdrawn")
}

// A listedApprover is a line of `chit approver list`.
type listedApprover struct {
	Name      string         `json:"name"`
	Kind      string         `json:"kind"` // key, passkey, invited or unconfirmed
	UpTo      *identity.Band `json:"up_to,omitzero"`
	MaxAmount int64          `json:"max_amount_micro,omitzero"`
	ExpiresAt int64          `json:"expires_at,omitzero"`
}

func (t *team) list() (all []listedApprover) {
	for _, name := range slices.Sorted(maps.Keys(t.quorum.Approvers)) {
		all = append(all, listedApprover{Name: name, Kind: "key", UpTo: new(identity.Money)})
	}
	for _, name := range slices.Sorted(maps.Keys(t.quorum.Passkeys)) {
		p := t.quorum.Passkeys[name]
		all = append(all, listedApprover{Name: name, Kind: "passkey", UpTo: &p.UpTo, MaxAmount: int64(p.MaxAmount)})
	}
	for _, i := range t.invited {
		kind := "invited"
		if i.Key != "" {
			kind = "unconfirmed"
		}
		all = append(all, listedApprover{Name: i.Name, Kind: kind, ExpiresAt: i.ExpiresAt})
	}
	return all
}

func (a listedApprover) cells() string {
	limit := "nothing; the invitation ends at " + check.Time(a.ExpiresAt/1000*1000)
	if a.UpTo != nil {
		limit = "up to " + a.UpTo.String()
	}
	if a.MaxAmount > 0 {
		limit += ", " + money.Dollars(a.MaxAmount) + " a call"
	}
	return printable.Safe(a.Name) + "\t" + a.Kind + "\t" + limit
}

func (g *globals) approverListCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "list", Short: "List the quorum's approvers, and who is invited", Example: "  chit approver list", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			t, err := g.readTeam(cmd)
			if err != nil {
				return err
			}
			if t.gov.Quorum == nil {
				ui.Say(cmd, "the policy has no quorum, so the owner alone approves")
			} else {
				ui.Say(cmd, "from %s up, a call needs %d of these", t.quorum.RiskFloor, t.quorum.Threshold)
			}
			return printList(cmd, asJSON, t.list(), "NAME\tKIND\tMAY APPROVE", listedApprover.cells)
		},
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}
