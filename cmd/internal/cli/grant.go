package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/home"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/money"
	"github.com/chit/chit/internal/printable"
	"github.com/chit/chit/internal/reasons"
	"github.com/chit/chit/internal/sig"
	"github.com/chit/chit/internal/split"
)

func (g *globals) grantCommand() *cobra.Command {
	return ui.Group("grant", "Let the agent use some tools for a while without asking",
		"  chit grant issue --scope pay --max-micro 5000000 --ttl 1h\n  chit grant list",
		g.grantIssueCommand(), g.grantListCommand(), g.grantRevokeCommand(), g.grantAddCommand())
}

// limits are the flags that make a spend ceiling.
type limits struct {
	lifetime, cumulative, counterparty, count int64
	window                                    time.Duration
}

func (l *limits) flags(cmd *cobra.Command) {
	set := cmd.Flags()
	set.Var(microFlag{&l.lifetime}, "max-micro", "spend at most `N` in all: millionths of a dollar, or dollars as '$25'")
	set.Var(microFlag{&l.cumulative}, "window-micro", "spend at most `N` in any window")
	set.Var(microFlag{&l.counterparty}, "counterparty-micro", "pay one counterparty at most `N` in any window")
	set.Int64Var(&l.count, "max-count", 0, "make at most `N` payments in any window")
	set.DurationVar(&l.window, "window", policy.MaxAuthority, "the `DURATION` of that rolling window")
}

func (l *limits) ceiling(cmd *cobra.Command) (*governance.Ceiling, error) {
	given := func(flag string, value *int64) *int64 {
		if cmd.Flags().Changed(flag) {
			return value
		}
		return nil
	}
	c := governance.Ceiling{
		Lifetime: given("max-micro", &l.lifetime), Cumulative: given("window-micro", &l.cumulative),
		PerCounterparty: given("counterparty-micro", &l.counterparty), MaxCount: given("max-count", &l.count),
	}
	windowed := c.Cumulative != nil || c.PerCounterparty != nil || c.MaxCount != nil
	switch {
	case cmd.Flags().Changed("window") && !windowed:
		return nil, errors.New("--window limits nothing by itself; add --window-micro, --counterparty-micro or --max-count")
	case c == governance.Ceiling{}:
		return nil, nil
	case c.Lifetime == nil && c.Cumulative == nil:
		return nil, errors.New("a grant that spends needs --max-micro or --window-micro")
	case windowed:
		c.Window = new(l.window.Milliseconds())
	}
	return &c, nil
}

func (g *globals) grantIssueCommand() *cobra.Command {
	var l limits
	var scope []string
	var ttl time.Duration
	var subject string
	var reach grantReach
	cmd := &cobra.Command{
		Use:   "issue --scope TOOLS",
		Short: "Sign a grant, put it in force and print it",
		Long: `Sign a standing delegation to the agent, put it in force and print it. Calls to the
tools in its scope then run without asking, unless the policy denies them. It
covers money only up to its ceiling, and lasts 24 hours at most. It covers the
senders named by --for, or else those whose role is owner.`,
		Example: "  chit grant issue --scope pay --max-micro 5000000 --ttl 1h\n  chit grant issue --scope write_file --for bot --ttl 30m",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ceiling, err := l.ceiling(cmd)
			if err != nil {
				return err
			}
			grant := &governance.Grant{Scope: strings.Join(scope, ","), Subject: subject, Ceiling: ceiling}
			if err := g.checkScope(cmd, grant); err != nil {
				return err
			}
			if err := g.checkReach(cmd, &reach, ceiling != nil); err != nil {
				return err
			}
			return g.issueGrant(cmd, grant, ttl, nil, reach)
		},
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().StringSliceVar(&scope, "scope", nil,
		"the `TOOLS`, by their exact names with commas between, or * for all that the policy lists")
	cmd.Flags().DurationVar(&ttl, "ttl", time.Hour, "how long it lasts, as a `DURATION` of at most 24h")
	l.flags(cmd)
	reach.flags(cmd)
	cmd.Flags().StringVar(&subject, "subject", "", "`TEXT` that says what it is for, which auditors will see")
	cmd.Flags().Bool("json", true, "the grant is always JSON")
	_ = cmd.MarkFlagRequired("scope")
	return cmd
}

// checkScope says which tools a grant would not help, before the owner signs it.
func (g *globals) checkScope(cmd *cobra.Command, grant *governance.Grant) error {
	view, err := g.view(cmd)
	if err != nil {
		return err
	}
	warnings, err := view.State.Governance.LintGrant(grant)
	for _, warning := range warnings {
		ui.Say(cmd, "%s", warning)
	}
	return err
}

// issueGrant fills in the parties and the times, signs, puts in force and prints.
func (g *globals) issueGrant(cmd *cobra.Command, grant *governance.Grant, ttl time.Duration, terms []byte, reach grantReach) error {
	if ttl < time.Millisecond || ttl > policy.MaxAuthority {
		return errors.New("--ttl must be above zero and at most 24h")
	}
	return g.asOwner(cmd, func(s *home.OwnerSession) error {
		snapshot, err := s.Snapshot(cmd.Context())
		if err != nil {
			return err
		}
		if snapshot.ClockBehind {
			return errors.New(governance.Reason(reasons.ClockBehind).Explain())
		}
		c := snapshot.Governance
		grant.ID = c.NewGrantID()
		grant.Parties = governance.Parties{DelegatorID: c.OwnerID, DelegateID: c.AgentID, DelegateKey: c.AgentKey}
		grant.IssuedAt = snapshot.Now.UnixMilli()
		grant.ExpiresAt = snapshot.Now.Add(ttl).UnixMilli()
		signed, err := grant.Sign(s.Owner.Key)
		if err == nil {
			_, err = reach.add(cmd.Context(), s, signed, terms)
		}
		if err != nil {
			return err
		}
		ui.Say(cmd, "grant %s is in force until %s", grant.ID, check.Time(grant.ExpiresAt/1000*1000))
		return printable.JSONLine(cmd.OutOrStdout(), signed)
	})
}

type grantLine struct {
	governance.Grant
	Spent   int64         `json:"spent_micro"`
	Senders []string      `json:"for,omitempty"` // by pseudonym
	PerCall int64         `json:"per_call_micro,omitzero"`
	EVM     *evmGrantLine `json:"evm,omitzero"`
}

func (g *globals) grantListCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "list", Short: "List the grants in force, and what has been spent", Example: "  chit grant list", Args: cobra.NoArgs,
		RunE: g.withHome(func(cmd *cobra.Command, h *home.Home, _ []string) error {
			view, err := h.View(cmd.Context())
			if err != nil {
				return err
			}
			nameOf := senderNames(h.Dir)
			var lines []grantLine
			for _, live := range view.State.Grants() {
				if live.Grant.ExpiresAt >= max(time.Now().UnixMilli(), view.State.Clock) {
					lines = append(lines, grantLine{live.Grant, live.Spent, live.Senders, live.PerCall, newEVMGrantLine(view.State, live)})
				}
			}
			if len(lines) == 0 {
				ui.Say(cmd, "no grant is in force")
			}
			return printList(cmd, asJSON, lines, "ID\tSCOPE\tSPENT\tEXPIRES", func(l grantLine) string {
				spent := money.Dollars(l.Spent)
				if l.Ceiling != nil && l.Ceiling.Lifetime != nil {
					spent += " of " + money.Dollars(*l.Ceiling.Lifetime)
				} else if l.EVM != nil {
					spent = l.EVM.String()
				}
				if l.PerCall > 0 {
					spent += ", " + money.Dollars(l.PerCall) + " a call"
				}
				scope := printable.Clip(l.Scope, 60)
				var senders []string
				for _, pseudonym := range l.Senders {
					senders = append(senders, nameOf(pseudonym))
				}
				if len(senders) > 0 {
					scope += " for " + printable.Clip(strings.Join(senders, ","), 60)
				}
				return fmt.Sprintf("%s\t%s\t%s\t%s", printable.Safe(l.ID), scope, spent, check.Time(l.ExpiresAt/1000*1000))
			})
		}),
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}

func (g *globals) grantRevokeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "revoke GRANT_ID",
		Short:   "End a grant for good, and print the signed revocation",
		Long:    "End a grant for good, and print the signed revocation. Calls to its tools that are\nwaiting, approved or not, are denied.",
		Example: "  chit grant revoke 0d5f6c1e-6a0b-4c43-9a51-2f6f0f0c7b1d",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			view, err := g.view(cmd)
			if err != nil {
				return err
			}
			grants, id := view.State.Grants(), strings.TrimSpace(args[0])
			i := slices.IndexFunc(grants, func(l *governance.LiveGrant) bool { return sig.SameID(l.Grant.ID, id) })
			if i >= 0 {
				id = grants[i].Grant.ID
			} else if !view.State.Ended(id) {
				return fmt.Errorf("no grant %.80q is in force; `chit grant list` shows those that are", id)
			}
			return g.asOwner(cmd, func(s *home.OwnerSession) error {
				signed, err := (&governance.Revocation{GrantID: id, DelegatorID: s.Owner.File.ID}).Sign(s.Owner.Key)
				if err == nil {
					_, err = s.Present(cmd.Context(), signed)
				}
				if err != nil {
					return err
				}
				ui.Say(cmd, "grant %s is revoked", id)
				return printable.JSONLine(cmd.OutOrStdout(), signed)
			})
		},
	}
	cmd.Flags().Bool("json", true, "the revocation is always JSON")
	return cmd
}

func (g *globals) grantAddCommand() *cobra.Command {
	var termsFile string
	var reach grantReach
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "add FILE",
		Short: "Put in force a grant, token or revocation that was signed elsewhere",
		Long: `Put in force a standing delegation, delegation token or revocation that the owner's
key has signed. A grant needs the passphrase; the others need none. A grant of
more than 24 hours counts only while a token under it is live.`,
		Example: "  chit grant add grant.json\n  chit grant add token.json",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			signed, err := split.ReadFile(args[0])
			var terms []byte
			if err == nil && termsFile != "" {
				terms, err = split.ReadFile(termsFile)
			}
			if err != nil {
				return err
			}
			if doc, _ := canon.Parse(signed); doc.Has("max_token_ttl_ms") {
				if terms != nil && reach.given(cmd) {
					return errors.New("a grant that is bound to a --subject has its limits there; drop --for and --per-call-micro")
				}
				if terms == nil {
					if err := g.checkReach(cmd, &reach, doc.Has("spend_ceiling")); err != nil {
						return err
					}
				}
				return g.ownerCommand(cmd, asJSON, "the grant is in force", func(s *home.OwnerSession) (int64, error) {
					return reach.add(cmd.Context(), s, signed, terms)
				})
			}
			if reach.given(cmd) {
				return fmt.Errorf("%s is not a grant, and only a grant takes --for or --per-call-micro", args[0])
			}
			if termsFile != "" {
				return fmt.Errorf("%s is not a grant, and only a grant is bound to a --subject", args[0])
			}
			opened, err := g.openGate(cmd)
			if err != nil {
				return err
			}
			defer opened.Close()
			index, err := opened.Present(cmd.Context(), signed)
			if err != nil {
				return fmt.Errorf("%s: %w", args[0], err)
			}
			return reportEntry(cmd, asJSON, index, "it is in force")
		},
	}
	cmd.Flags().StringVar(&termsFile, "subject", "", "the document `FILE` that the grant is bound to")
	reach.flags(cmd)
	jsonFlag(cmd, &asJSON)
	return cmd
}
