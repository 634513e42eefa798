package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/custody"
	"github.com/chit/chit/cmd/internal/daemon"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/printable"
)

// An issuedToken describes a token without giving it away.
type issuedToken struct {
	daemon.Pass
	Role     policy.Role `json:"role"`
	Audience string      `json:"audience"`
	File     string      `json:"file"`
}

func (g *globals) daemonTokenCommand() *cobra.Command {
	var t issuedToken
	var ttl time.Duration
	var asJSON bool
	cmd := &cobra.Command{
		Use: "token SENDER -o FILE", Short: "Sign a token with which one sender asks the daemon", Args: cobra.ExactArgs(1),
		Long: `Sign a token for a sender that the policy lists under senders, into a file that
only you can read. It is good for this home's daemon alone. It ends when it
expires, when it is revoked, or when the owner's key is rotated. For a sender
named list or revoke, write: chit daemon token -o FILE -- SENDER`,
		Example: "  chit daemon token bot -o bot.token\n" +
			"  chit daemon token claude --dir /srv/project --host-prompt --ttl 168h -o claude.token",
		RunE: func(cmd *cobra.Command, args []string) error {
			t.Sender = args[0]
			if err := g.issueToken(cmd, &t, ttl); err != nil {
				return err
			}
			switch {
			case t.Role == policy.RoleBlocked:
				ui.Say(cmd, "the policy does not admit %q, so all that it asks will be denied; "+
					"list it under senders, as guest or owner, and run `chit policy seal`", t.Sender)
			case t.Sender == policy.LocalSender:
				ui.Say(cmd, "%q is also whoever opens the home directly, so this token shares their role and their calls", t.Sender)
			}
			return ui.Print(cmd, asJSON, &t, fmt.Sprintf("wrote %s: a token for %s (%s) until %s",
				printable.Safe(t.File), printable.Safe(t.Sender), t.Role, check.Time(t.ExpiresAt)))
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVarP(&t.File, "output", "o", "", "write the token to `FILE`, which may hold an older one")
	flags.DurationVar(&ttl, "ttl", daemon.DefaultTTL, "how long it lasts, as a `DURATION` of at most 8784h")
	flags.StringVar(&t.Dir, "dir", "", "let a policy's . be the sender's working folder, if that is within `DIR`")
	flags.BoolVar(&t.HostPrompt, "host-prompt", false, "believe the sender that its host asks a person (see host_prompt_up_to)")
	jsonFlag(cmd, &asJSON)
	cmd.AddCommand(g.daemonTokenListCommand(), g.daemonTokenRevokeCommand())
	return cmd
}

// validate checks all that can be checked before the passphrase is asked for.
func (t *issuedToken) validate(ttl time.Duration) (err error) {
	switch {
	case t.File == "" || t.File == "-":
		return errors.New("a token is a secret, and is never printed; name its file with -o FILE")
	case ttl < time.Second || ttl > daemon.MaxTTL:
		return errors.New("--ttl must be from 1s to 8784h, which is 366 days")
	}
	if homedir.Exists(t.File) {
		old, err := custody.ReadText(t.File)
		if err != nil || len(old.Reveal()) > 0 && !check.TypeAuthToken.Kind().Text(old.Reveal()) {
			return fmt.Errorf("%s exists, and is not a private file with a token; name another", t.File)
		}
	}
	if t.Dir != "" {
		t.Dir, err = filepath.Abs(t.Dir)
		if err == nil {
			t.Dir, err = filepath.EvalSymlinks(t.Dir)
		}
		if errors.Is(err, fs.ErrPermission) {
			return fmt.Errorf("--dir: %w; this user, like the daemon's, must be able to read it: join its group, and run chmod g+rx", err)
		}
		if err != nil {
			return fmt.Errorf("--dir: %w", err)
		}
	}
	return t.Check()
}

func (g *globals) issueToken(cmd *cobra.Command, t *issuedToken, ttl time.Duration) error {
	if err := t.validate(ttl); err != nil {
		return err
	}
	tokens, err := g.readTokens(cmd)
	if err != nil {
		return err
	}
	owner, err := g.unlock(cmd)
	if err != nil {
		return err
	}
	gov, now := tokens.State.Governance, time.Now().Truncate(time.Second)
	t.Role = gov.Role(tokens.Pseudonyms.Sender(t.Sender))
	t.Audience = daemon.Audience(gov)
	t.ExpiresAt = now.Add(ttl).UnixMilli()
	token, err := t.Sign(owner.Key, gov, now)
	if err == nil {
		err = t.Note(tokens.dir, gov)
	}
	if err != nil {
		return err
	}
	return homedir.WriteFile(t.File, []byte(token+"\n"))
}
