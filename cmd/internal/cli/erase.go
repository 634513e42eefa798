package cli

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/cmd/internal/home"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/internal/printable"
)

func (g *globals) eraseCommand() *cobra.Command {
	var session string
	var entries []int64
	var yes bool
	cmd := &cobra.Command{
		Use:   "erase [ENTRY...]",
		Short: "Erase the payloads of entries or of a session, and certify it",
		Long: `Erase the stored arguments and results of some entries, or of a whole session, and
print signed deletion certificates, which the log records too. Other entries of
the same call (its asking, its allowing and its outcome) go with it. The log
stays whole, and nothing in it can bring the data back.`,
		Example: "  chit erase 41\n  chit erase --session s1 > certificates.jsonl",
		RunE: func(cmd *cobra.Command, args []string) error {
			for _, arg := range args {
				index, err := strconv.ParseInt(arg, 10, 64)
				if err != nil {
					return fmt.Errorf("%q is not an entry's number, as `chit audit show` lists them; for a session, use --session", arg)
				}
				entries = append(entries, index)
			}
			if len(entries) == 0 && session == "" {
				return errors.New("name the entries to erase, or a session with --session")
			}
			targets, err := g.findErasable(cmd, entries, session)
			if err != nil {
				return err
			}
			if err := confirmAtTerminal(cmd, yes, fmt.Sprintf("Erase the payloads of %d entries for good?", len(targets))); err != nil {
				return err
			}
			return g.asOwner(cmd, func(s *home.OwnerSession) error {
				certificates, err := s.Erase(cmd.Context(), targets, s.Owner.Vault.Identities())
				return printCertificates(cmd, certificates, err, "those entries have no stored payload left")
			})
		},
	}
	cmd.Flags().StringVar(&session, "session", "", "erase all that the session `NAME` left")
	cmd.Flags().BoolVar(&yes, "yes", false, "do not ask first")
	cmd.Flags().Bool("json", true, "certificates are always JSON")
	return cmd
}

// findErasable shows progress while the log is read, and refuses one that is invalid.
func (g *globals) findErasable(cmd *cobra.Command, entries []int64, session string) ([]int64, error) {
	view, err := g.view(cmd)
	if err != nil {
		return nil, err
	}
	progress := ui.NewProgress(cmd, "entries read")
	targets, err := view.Erasable(entries, session, progress.Add)
	progress.Clear()
	if errors.Is(err, audit.ErrInvalid) {
		ui.Say(cmd, "%v", err)
		return nil, ui.ExitRefused
	}
	return targets, err
}

// printCertificates prints those that were issued even if the work then failed.
func printCertificates(cmd *cobra.Command, certificates [][]byte, failure error, none string) error {
	for _, certificate := range certificates {
		failure = errors.Join(failure, printable.JSONLine(cmd.OutOrStdout(), certificate))
	}
	if failure == nil && len(certificates) == 0 {
		ui.Say(cmd, "%s", none)
	}
	return failure
}

// keepRetention is for a gate that has no daemon to erase what is past its retention.
func keepRetention(cmd *cobra.Command, opened *gate.Gate) {
	opened.KeepRetention(cmd.Context(), true, func(_ [][]byte, err error) {
		if err != nil {
			ui.Say(cmd, "payloads past their retention could not be erased: %v; run `chit retain`", err)
		}
	})
}

func (g *globals) retainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "retain",
		Short: "Erase the payloads that are past their retention",
		Long: `Erase the payloads that are older than the policy's retention_days, and print signed
deletion certificates, which the log records too. It needs no passphrase. The
daemon, the hook, the proxy and chit gate do this by themselves once an hour.`,
		Example: "  chit retain",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			opened, err := g.openGate(cmd)
			if err != nil {
				return err
			}
			defer opened.Close()
			certificates, err := opened.Retain(cmd.Context())
			return printCertificates(cmd, certificates, err, "no payload is past its retention")
		},
	}
	cmd.Flags().Bool("json", true, "certificates are always JSON")
	return cmd
}
