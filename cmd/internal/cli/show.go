package cli

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/chit/chit"
	"github.com/chit/chit/audit"
	"github.com/chit/chit/cmd/internal/listing"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/cmd/internal/verifycli"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/homedir"
)

// readLog replays a log's folder or a bundle while visiting its entries, and fails if it is invalid.
func readLog(cmd *cobra.Command, folder string, visit func(*audit.Entry)) error {
	o := audit.ReplayOptions{Visit: func(e *audit.Entry, _ *governance.State) { visit(e) }}
	_, err := verifycli.ReplayLog(cmd, folder, chit.Options{}, o, true)
	return err
}

type showFlags struct {
	listing.Listing
	tailFlags
	payloads bool
}

func (g *globals) auditShowCommand() *cobra.Command {
	var f showFlags
	cmd := &cobra.Command{
		Use:   "show [LOG]",
		Short: "List or follow a log's entries, and for the owner their payloads",
		Long: `List the entries of a log or a bundle, by default the home's log, replaying it on
the way. With --payloads the owner also sees each call's command, path or URL, its
sender and its session; add --entry or --json for whole arguments and results.
With --subject and no LOG it looks in the home's retired logs too.

With --follow it goes on as the log grows, across repairs and new logs, and prints
only what it has verified. To resume, pass --cursor-file, or --after with the last
cursor that arrived.`,
		Example: `  chit audit show --decision deny --since 2026-03-01
  chit audit show --decision approved --over 100 --csv
  chit audit show --entry 41 --payloads
  chit audit show --follow --ocsf --cursor-file siem.cursor`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return g.show(cmd, args, &f) },
	}
	set := cmd.Flags()
	f.AddFlags(set)
	jsonFlag(cmd, &f.JSON)
	set.StringVar(&f.Subject, "subject", "", "only the calls about the person `NAME`, as a rule's subject finds them")
	set.BoolVar(&f.payloads, "payloads", false, "decrypt arguments and results; asks for the passphrase")
	f.add(cmd)
	return cmd
}

func (g *globals) show(cmd *cobra.Command, args []string, f *showFlags) error {
	source, err := verifycli.LogPath(args, g.ownLog)
	if err != nil {
		return err
	}
	folder, tailing := audit.FindLog(source), f.tailing(cmd)
	switch {
	case folder == "" && !verifycli.IsBundleFile(source):
		return fmt.Errorf("there is no log in %s; name a log's folder or a bundle, or a home with --home", source)
	case folder == "" && f.payloads:
		return errors.New("--payloads reads a home's own payloads, and not a bundle's")
	case folder == "" && tailing:
		return errors.New("--follow, --after and --cursor-file read a log's folder, and not a bundle")
	case f.payloads && (f.CSV || f.OCSF):
		return errors.New("CSV and OCSF hold no payloads; use --json")
	}
	if err := cmp.Or(f.Check(), f.readCursor(cmd), g.findPseudonyms(cmd, &f.Filter)); err != nil {
		return err
	}
	l := &f.Listing
	if f.payloads {
		owner, err := g.unlock(cmd)
		if err != nil {
			return err
		}
		l.Payloads = &listing.Payloads{Keys: owner.Vault.Identities()}
	}
	switch {
	case tailing:
		sayUnusableMark(cmd, folder)
		return f.tail(cmd, l, folder)
	case l.CSV || l.OCSF:
		_, err = verifycli.ListWhole(cmd, l, cmp.Or(folder, source), chit.Options{})
	default:
		sayUnusableMark(cmd, folder)
		l.Start(cmd.OutOrStdout())
		if f.Subject != "" && len(args) == 0 {
			if err := listRetired(cmd, l, homedir.Dir(filepath.Dir(folder))); err != nil {
				return err
			}
		}
		err = listLog(cmd, l, cmp.Or(folder, source))
	}
	if err == nil && l.Count == 0 {
		ui.Say(cmd, "no entry matches")
	}
	if err == nil && (f.Subject == "" || l.CSV || l.OCSF) {
		g.sayEarlierLogs(cmd, args)
	}
	return err
}

// sayEarlierLogs keeps the home's own log from being taken for its whole history.
func (g *globals) sayEarlierLogs(cmd *cobra.Command, args []string) {
	own, err := g.ownLog()
	if err != nil || len(args) > 0 {
		return
	}
	folders, err := homedir.Dir(filepath.Dir(own)).Retired()
	if err != nil {
		ui.Say(cmd, "%v", err)
	}
	for _, folder := range folders {
		if log := audit.FindLog(string(folder)); log != "" {
			ui.Say(cmd, "a retired log is left out; to read it, name it as LOG: %s", log)
		}
	}
}

func (g *globals) findPseudonyms(cmd *cobra.Command, f *listing.Filter) error {
	if f.Session == "" && f.Subject == "" {
		return nil
	}
	h, err := g.openHome(cmd)
	if err != nil {
		return err
	}
	if f.Subject != "" {
		f.Subjects, err = gate.SubjectPseudonyms(string(h.Dir), f.Subject)
	}
	if err != nil || f.Session == "" {
		return err
	}
	if names, err := gate.LoadPseudonyms(string(h.Dir)); err == nil {
		f.Pseudonym = names.Session(f.Session)
	} else {
		ui.Say(cmd, "without the home's key, --session matches only a pseudonym as the log spells it")
	}
	return nil
}

// listRetired lists from a home's retired logs. Those that a repair kept are damaged, which is said but is no failure.
func listRetired(cmd *cobra.Command, l *listing.Listing, home homedir.Dir) error {
	folders, err := home.Retired()
	if err != nil {
		return err
	}
	for _, folder := range folders {
		l.Retired = path.Join(homedir.RetiredDir, filepath.Base(string(folder)))
		log := audit.FindLog(string(folder))
		if log == "" {
			continue
		}
		if err := listLog(cmd, l, log); err != nil && !errors.Is(err, ui.ExitRefused) {
			ui.Say(cmd, "%v", err)
		}
	}
	l.Retired = ""
	return nil
}

// listLog prints entries as it meets them, so a person sees what a damaged log still holds.
func listLog(cmd *cobra.Command, l *listing.Listing, path string) error {
	defer l.Payloads.Open(path)()
	if l.Payloads != nil {
		if err := readLog(cmd, path, l.Payloads.NoteErasure); err != nil {
			return err
		}
	}
	// A listing at a terminal is its own sign of progress.
	_, err := verifycli.ReplayLog(cmd, path, chit.Options{}, audit.ReplayOptions{Visit: l.Visit}, !ui.IsTerminal(cmd.OutOrStdout()))
	return cmp.Or(l.Flush(), err)
}
