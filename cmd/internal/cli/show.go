package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"filippo.io/age"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/chit/chit"
	"github.com/chit/chit/audit"
	"github.com/chit/chit/audit/bundle"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/cmd/internal/verifycli"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/payload"
	"github.com/chit/chit/internal/printable"
)

// A filter selects entries of a log.
type filter struct {
	since, until            ui.Time
	tool, decision, session string
	subject                 string
	entries                 []int64

	pseudonym string          // of the session
	subjects  []string        // the subject's pseudonyms
	calls     map[string]bool // the args_hash of each call about the subject so far
}

func (f *filter) matches(r *audit.Entry) bool {
	about := r.About()
	if r.Call != nil && slices.ContainsFunc(f.subjects, func(p string) bool { return strings.Contains(r.Call.Subject, p) }) {
		f.calls[about.ArgsHash] = true
	}
	return (f.subject == "" || f.calls[about.ArgsHash]) &&
		(f.since.IsZero() || r.Time() >= f.since.UnixMilli()) && (f.until.IsZero() || r.Time() < f.until.UnixMilli()) &&
		(f.tool == "" || about.Tool != "" && policy.Match(f.tool, about.Tool)) &&
		(f.decision == "" || r.Call != nil && string(r.Call.Decision) == f.decision) &&
		(f.session == "" || about.Session == f.session || about.Session != "" && about.Session == f.pseudonym) &&
		(f.entries == nil || slices.Contains(f.entries, r.Index))
}

func isBundleFile(name string) bool {
	info, err := os.Stat(name)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, closer, err := check.OpenFile(name)
	if err != nil {
		return true // reading it reports the error
	}
	defer closer.Close()
	_, err = bundle.Open(file, file.Size)
	return !errors.Is(err, bundle.ErrNotBundle)
}

// readLog verifies a log's folder or a bundle while visiting its entries, and fails if it is invalid.
// A listing at a terminal is its own sign of progress.
func readLog(cmd *cobra.Command, folder string, listed bool, visit func(*audit.Entry)) error {
	progress := ui.NewProgress(cmd, "entries read")
	defer progress.Clear()
	o := audit.ReadOptions{Visit: func(r *audit.Entry, _ *governance.State) { visit(r) }}
	if !listed || !ui.IsTerminal(cmd.OutOrStdout()) {
		o.Progress = progress.Add
	}
	var invalid bool
	var err error
	if isBundleFile(folder) {
		invalid, err = readBundle(folder, o)
	} else {
		_, err = audit.Read(audit.Folder(folder), o)
		invalid = errors.Is(err, audit.ErrInvalid)
	}
	switch {
	case invalid:
		progress.Clear()
		ui.Say(cmd, "the log in %s is invalid, so rely on none of it: %v", folder, err)
		return ui.ExitRefused
	case err != nil:
		return fmt.Errorf("%s: %w", folder, err)
	}
	return nil
}

// readBundle uses the Verifier, which also checks the files beside the log.
func readBundle(path string, o audit.ReadOptions) (invalid bool, err error) {
	v, err := chit.NewVerifier(chit.Options{Progress: o.Progress})
	if err != nil {
		return false, err
	}
	result, _ := v.Replay(path, audit.ReplayOptions{Visit: o.Visit})
	if result.Status != chit.Invalid {
		return false, nil
	}
	return result.Judged(), result.Err()
}

func (g *globals) auditShowCommand() *cobra.Command {
	var f filter
	var payloads, asJSON bool
	cmd := &cobra.Command{
		Use:   "show [LOG]",
		Short: "List a log's entries, and for the owner their payloads",
		Long: `List the entries of a log or a bundle, by default the home's log, verifying it on
the way. With --payloads the owner also sees each call's arguments and result or,
for one that was erased, its deletion certificate. With --subject and no LOG it
looks in the home's retired logs too.`,
		Example: "  chit audit show --decision deny --since 2026-03-01\n  chit audit show --entry 41 --payloads\n" +
			"  chit audit show --subject ada@acme.example",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			folder, err := verifycli.LogPath(args, g.ownLog)
			if err != nil {
				return err
			}
			switch log := audit.FindLog(folder); {
			case log != "":
				folder = log
			case !isBundleFile(folder):
				return fmt.Errorf("there is no log in %s; name a log's folder or a bundle, or a home with --home", folder)
			case payloads:
				return errors.New("--payloads reads a home's own payloads, and not a bundle's")
			}
			if err := g.prepareFilter(cmd, &f); err != nil {
				return err
			}
			l := &listing{out: bufio.NewWriter(cmd.OutOrStdout()), asJSON: asJSON}
			if payloads {
				owner, err := g.unlock(cmd)
				if err != nil {
					return err
				}
				l.keys = owner.Vault.Identities()
			}
			if f.subject != "" && len(args) == 0 {
				l.listRetired(cmd, &f, filepath.Dir(folder))
			}
			err = l.list(cmd, &f, folder)
			if err == nil && l.count == 0 {
				ui.Say(cmd, "no entry matches")
			}
			return err
		},
	}
	set := cmd.Flags()
	set.SortFlags = false
	set.Var(&f.since, "since", "only entries from this time on")
	set.Var(&f.until, "until", "only entries before this time")
	set.StringVar(&f.tool, "tool", "", "only those about the tool `NAME`, in which * matches anything")
	set.StringVar(&f.decision, "decision", "", "only decisions that are `WORD`: allow, ask or deny")
	set.StringVar(&f.session, "session", "", "only those of a session, by its `NAME` or its pseudonym in the log")
	set.StringVar(&f.subject, "subject", "", "only the calls about the person `NAME`, as a rule's subject finds them")
	set.Int64SliceVar(&f.entries, "entry", nil, "only entry `N` (repeats)")
	set.BoolVar(&payloads, "payloads", false, "decrypt arguments and results; asks for the passphrase")
	jsonFlag(cmd, &asJSON)
	return cmd
}

func (g *globals) prepareFilter(cmd *cobra.Command, f *filter) error {
	f.decision = strings.ToLower(f.decision)
	if !slices.Contains([]string{"", "allow", "ask", "deny"}, f.decision) {
		return fmt.Errorf("--decision is allow, ask or deny, not %q", f.decision)
	}
	if f.session == "" && f.subject == "" {
		return nil
	}
	h, err := g.openHome(cmd)
	if err != nil {
		return err
	}
	f.calls = map[string]bool{}
	if f.subject != "" {
		f.subjects, err = gate.SubjectPseudonyms(string(h.Dir), f.subject)
	}
	if err != nil || f.session == "" {
		return err
	}
	if names, err := gate.LoadPseudonyms(string(h.Dir)); err == nil {
		f.pseudonym = names.Session(f.session)
	} else {
		ui.Say(cmd, "without the home's key, --session matches only a pseudonym as the log spells it")
	}
	return nil
}

// A listing prints entries.
type listing struct {
	out      *bufio.Writer
	asJSON   bool
	keys     []age.Identity // nil unless payloads are wanted
	payloads *payload.Reader
	erasures []erasureEntry
	retired  string // the folder of the log, unless it is the one that was asked for
	count    int
	err      error
}

type erasureEntry struct {
	*governance.Erasure
	index       int64
	certificate canon.Value
}

// listRetired lists from a home's retired logs. Those that a repair kept are damaged, which is said but is no failure.
func (l *listing) listRetired(cmd *cobra.Command, f *filter, home string) {
	folders, _ := os.ReadDir(filepath.Join(home, homedir.RetiredDir))
	for _, folder := range folders {
		l.retired = path.Join(homedir.RetiredDir, folder.Name())
		log := audit.FindLog(filepath.Join(home, l.retired))
		if log == "" {
			continue
		}
		if err := l.list(cmd, f, log); err != nil && !errors.Is(err, ui.ExitRefused) {
			ui.Say(cmd, "%v", err)
		}
	}
	l.retired = ""
}

func (l *listing) list(cmd *cobra.Command, f *filter, folder string) error {
	if l.keys != nil {
		l.payloads = &payload.Reader{Home: os.DirFS(filepath.Join(folder, "..")), Keys: l.keys}
		defer l.payloads.Close()
		if err := l.findErasures(cmd, folder); err != nil {
			return err
		}
	}
	err := readLog(cmd, folder, true, func(r *audit.Entry) {
		if l.err == nil && f.matches(r) {
			l.print(r)
		}
	})
	return cmp.Or(l.err, l.out.Flush(), err)
}

// findErasures reads the log once beforehand, since a certificate comes after the entry that it is about.
func (l *listing) findErasures(cmd *cobra.Command, folder string) error {
	l.erasures = nil
	return readLog(cmd, folder, false, func(r *audit.Entry) {
		if r.Type == governance.EventErasure {
			erasure, _ := governance.ParseErasure(r.Document) // the log's check has parsed it
			l.erasures = append(l.erasures, erasureEntry{erasure, r.Index, canon.Value(r.Document)})
		}
	})
}

type shownEntry struct {
	Retired string               `json:"retired,omitzero"` // the folder of a retired log
	Index   int64                `json:"index"`
	Time    int64                `json:"time"`
	ID      string               `json:"id"`
	Type    governance.EventType `json:"type"`
	*governance.Event

	Payload     jsontext.Value `json:"payload,omitzero"`
	Redacted    bool           `json:"redacted,omitzero"`
	Certificate canon.Value    `json:"certificate,omitzero"`
	NoPayload   string         `json:"no_payload,omitzero"` // why not
}

func (l *listing) print(r *audit.Entry) {
	l.count++
	shown := shownEntry{Retired: l.retired, Index: r.Index, Time: r.Time(), ID: r.ID, Type: r.Type, Event: &r.Event}
	if level, has := r.Sensitivity(); has && l.payloads != nil {
		l.findPayload(&shown, level, r.PayloadHash())
	}
	if l.asJSON {
		l.err = printable.JSON(l.out, &shown)
		return
	}
	word, rest := r.Describe()
	if l.retired != "" {
		rest += " (in " + l.retired + ")"
	}
	fmt.Fprintf(l.out, "%6d  %s  %-10s  %s\n", r.Index, check.Time(r.Time()/1000*1000), printable.Safe(word), printable.Safe(rest))
	for _, detail := range []string{string(shown.Payload), shown.NoPayload, string(shown.Certificate)} {
		if detail != "" {
			fmt.Fprintf(l.out, "%8s%s\n", "", printable.Safe(detail))
		}
	}
}

func (l *listing) findPayload(shown *shownEntry, level identity.Sensitivity, hash string) {
	p, err := l.payloads.Find(shown.Index, level, hash)
	erased := slices.IndexFunc(l.erasures, func(c erasureEntry) bool { return c.Covers(shown.Index, level) })
	switch {
	case err == nil:
		shown.Payload, shown.Redacted = jsontext.Value(p.Value), p.Redacted
	case erased >= 0:
		shown.Certificate = l.erasures[erased].certificate
		shown.NoPayload = fmt.Sprintf("erased, as entry %d certifies", l.erasures[erased].index)
	case level == identity.Secret:
		shown.NoPayload = "never stored, since it is secret"
	default:
		shown.NoPayload = err.Error()
	}
}
