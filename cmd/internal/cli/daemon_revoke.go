package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/daemon"
	"github.com/chit/chit/cmd/internal/home"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/printable"
	"github.com/chit/chit/internal/sig"
	"github.com/chit/chit/internal/split"
)

// homeTokens are a home's tokens as they stand.
type homeTokens struct {
	*gate.View
	dir homedir.Dir
	now time.Time
}

func (g *globals) readTokens(cmd *cobra.Command) (*homeTokens, error) {
	dir, view, err := g.viewWithDir(cmd)
	if err != nil {
		return nil, err
	}
	return &homeTokens{View: view, dir: dir, now: time.UnixMilli(max(time.Now().UnixMilli(), view.State.Clock))}, nil
}

type tokenLine struct {
	*daemon.Pass
	Role policy.Role `json:"role"`
}

func (g *globals) daemonTokenListCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "list", Short: "List the tokens in force", Example: "  chit daemon token list", Args: cobra.NoArgs,
		Long: "List the tokens in force. One that was signed before an upgrade, or elsewhere, is\nlisted once it has been used.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			tokens, err := g.readTokens(cmd)
			if err != nil {
				return err
			}
			passes, err := daemon.Noted(tokens.dir, tokens.State.Governance, tokens.now)
			if err != nil {
				return err
			}
			var lines []tokenLine
			for _, p := range passes {
				if !tokens.State.Ended(p.RevocationID()) {
					lines = append(lines, tokenLine{p, tokens.State.Governance.Role(tokens.Pseudonyms.Sender(p.Sender))})
				}
			}
			if len(lines) == 0 {
				ui.Say(cmd, "no token is known to be in force")
			}
			return printList(cmd, asJSON, lines, "ID\tSENDER\tROLE\tEXPIRES", func(l tokenLine) string {
				return fmt.Sprintf("%s\t%s\t%s\t%s", printable.Safe(l.ID), printable.Clip(l.Sender, 60), l.Role, check.Time(l.ExpiresAt))
			})
		},
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}

// find takes a token's file or its id. An id that it does not know is refused, since a slip would leave the token in force.
func (t *homeTokens) find(name string) (*daemon.Pass, error) {
	if check.TypeAuthToken.Kind().Text([]byte(name)) {
		return nil, errors.New("give the token's file or its id, not the token, which other users can see in a command line")
	}
	if homedir.Exists(name) {
		text, err := split.ReadFile(name) // a file that others can read is the likeliest to be revoked
		if err != nil {
			return nil, err
		}
		pass, err := daemon.VerifyPass(strings.TrimSpace(string(text)), t.State.Governance, t.now)
		if err != nil {
			return nil, fmt.Errorf("%s holds no token that this home's daemon would take: %w", name, err)
		}
		return pass, nil
	}
	passes, err := daemon.Noted(t.dir, t.State.Governance, t.now)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(passes, func(p *daemon.Pass) bool { return sig.SameID(p.ID, strings.TrimSpace(name)) })
	if i < 0 {
		return nil, fmt.Errorf("%.80q is neither a file nor the id of a token in force; `chit daemon token list` shows those", name)
	}
	return passes[i], nil
}

func (g *globals) daemonTokenRevokeCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "revoke FILE-OR-ID", Short: "End one token for good", Args: cobra.ExactArgs(1),
		Long:    "End one token for good, from its next request. The sender's other tokens stay in force.",
		Example: "  chit daemon token revoke bot.token\n  chit daemon token revoke 0d5f6c1e-6a0b-4c43-9a51-2f6f0f0c7b1d",
		RunE: func(cmd *cobra.Command, args []string) error {
			tokens, err := g.readTokens(cmd)
			if err != nil {
				return err
			}
			pass, err := tokens.find(args[0])
			if err != nil {
				return err
			}
			return g.ownerCommand(cmd, asJSON, "token "+printable.Safe(pass.ID)+" is revoked", func(s *home.OwnerSession) (int64, error) {
				signed, err := (&governance.Revocation{GrantID: pass.RevocationID(), DelegatorID: s.Owner.File.ID}).Sign(s.Owner.Key)
				if err != nil {
					return 0, err
				}
				index, err := s.Present(cmd.Context(), signed)
				if err == nil && pass.MarkRevoked(tokens.dir) != nil {
					ui.Say(cmd, "a running daemon may take 5 seconds to learn of it")
				}
				return index, err
			})
		},
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}
