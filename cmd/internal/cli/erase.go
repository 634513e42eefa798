package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/home"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/printable"
)

func (g *globals) eraseCommand() *cobra.Command {
	var erasure gate.Erasure
	var retired string
	var yes bool
	cmd := &cobra.Command{
		Use:   "erase [ENTRY...]",
		Short: "Erase the payloads of entries, a session or a person, and certify it",
		Long: `Erase the stored arguments and results of some entries, of a whole session, or of
all calls about one person, in every log of the home. It prints signed deletion
certificates, which the log records too. Other entries of the same call (its
asking, its allowing and its outcome) go with it. The log stays whole, and
nothing in it can bring the data back. After erasing a person, it names any other
entries whose payloads mention them.`,
		Example: "  chit erase 41\n  chit erase --session s1 > certificates.jsonl\n  chit erase --subject ada@acme.example",
		RunE: func(cmd *cobra.Command, args []string) error {
			for _, arg := range args {
				index, err := strconv.ParseInt(arg, 10, 64)
				if err != nil {
					return fmt.Errorf("%q is not an entry's number, as `chit audit show` lists them; use --session or --subject", arg)
				}
				erasure.Entries = append(erasure.Entries, index)
			}
			if len(erasure.Entries) == 0 && erasure.Session == "" && erasure.Subject == "" {
				return errors.New("name the entries to erase, a session with --session, or a person with --subject")
			}
			return g.erase(cmd, &erasure, retired, yes)
		},
	}
	cmd.Flags().Var(once{&erasure.Session}, "session", "erase all that the session `NAME` left")
	cmd.Flags().Var(once{&erasure.Subject}, "subject", "erase the calls about the person `NAME`, and the pseudonym that leads to them")
	cmd.Flags().Var(once{&retired}, "retired", "erase just the named entries of the log in the home's retired/`FOLDER`")
	cmd.Flags().BoolVar(&erasure.AllowMissing, "allow-missing", false, "count stored payloads that cannot be found as gone")
	cmd.Flags().BoolVar(&yes, "yes", false, "do not ask first")
	cmd.Flags().Bool("json", true, "certificates are always JSON")
	return cmd
}

// once is a flag's text that a second use must not replace, since the first would go unerased.
type once struct{ text *string }

func (o once) String() string { return *o.text }
func (once) Type() string     { return "string" }

func (o once) Set(text string) error {
	if *o.text != "" || text == "" {
		return errors.New("give it one name, and run the command again for another")
	}
	*o.text = text
	return nil
}

func (g *globals) erase(cmd *cobra.Command, erasure *gate.Erasure, retired string, yes bool) error {
	h, err := g.openHome(cmd)
	if err == nil {
		err = h.CheckInitialized(cmd.Context())
	}
	if err != nil {
		return err
	}
	erasure.Dir, err = logFolder(h.Dir, retired)
	if err != nil {
		return err
	}
	opened, gateErr := h.Gate(cmd.Context())
	if gateErr == nil {
		defer opened.Close()
	}
	progress := ui.NewProgress(cmd, "entries read")
	defer progress.Clear()
	erasure.Progress = progress.Add
	count, err := erasure.Find()
	progress.Clear()
	if err != nil {
		return errors.Join(gateErr, err, searchForUnknown(cmd, h, erasure.Subject))
	}
	question := fmt.Sprintf("Erase the payloads of %s for good?", printable.Count(count, "entry"))
	if gateErr != nil {
		question = "The gate does not start, so there will be no certificate. " + question
	}
	if err := confirmAtTerminal(cmd, yes, question); err != nil {
		return err
	}
	owner, err := h.Unlock(cmd.Context())
	if err != nil {
		return err
	}
	certificates, err := erasure.Erase(cmd.Context(), opened, owner.Vault.Identities())
	progress.Clear()
	if err == nil && erasure.Subject != "" {
		defer sayMentions(cmd, h.Dir, erasure.Subject, owner.Vault.Identities()) // after the certificates, since it can take long
	}
	defer sayKeptPayments(cmd, h.Dir, certificates)
	if gateErr != nil {
		return uncertified(gateErr, err)
	}
	if err == nil && len(certificates) > 0 {
		ui.Say(cmd, "the payloads are erased, though earlier backups still hold them; the certificates verify with `--identity %s`",
			h.IdentityPath(home.RoleAgent))
	}
	return printCertificates(cmd, certificates, err, "those calls have no stored payload left; only the home's own log certifies an erasure")
}

// logFolder gives the folder of the retired log of some name or, with no name, the home.
func logFolder(home homedir.Dir, retired string) (string, error) {
	if retired == "" {
		return string(home), nil
	}
	folder := home.Path(homedir.RetiredDir, filepath.Base(retired))
	if _, isRetired := homedir.Dir(folder).HomeOfRetired(); !isRetired || !homedir.Exists(folder) {
		return "", fmt.Errorf("%s has no folder %q", home.Path(homedir.RetiredDir), filepath.Base(retired))
	}
	return folder, nil
}

// uncertified reports an erasure that went ahead without a gate.
func uncertified(gateErr, failure error) error {
	if failure != nil {
		return errors.Join(gateErr, failure)
	}
	return fmt.Errorf("the payloads are erased, but with no certificate, since the gate does not start: %w", gateErr)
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
			h, err := g.openHome(cmd)
			if err != nil {
				return err
			}
			opened, err := h.Gate(cmd.Context())
			if err != nil && h.CheckInitialized(cmd.Context()) != nil {
				return err
			} else if err != nil {
				return uncertified(err, gate.RetainDamaged(cmd.Context(), string(h.Dir), h.Now()))
			}
			defer opened.Close()
			certificates, err := opened.Retain(cmd.Context())
			defer sayKeptPayments(cmd, h.Dir, certificates)
			return printCertificates(cmd, certificates, err, "no payload is past its retention")
		},
	}
	cmd.Flags().Bool("json", true, "certificates are always JSON")
	return cmd
}
