package cli

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"filippo.io/age"
	"github.com/spf13/cobra"

	"github.com/chit/chit"
	"github.com/chit/chit/audit"
	"github.com/chit/chit/audit/bundle"
	"github.com/chit/chit/audit/report"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/cmd/internal/verifycli"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/payload/store"
	"github.com/chit/chit/internal/printable"
	"github.com/chit/chit/internal/split"
)

type exportFlags struct {
	output, upTo string
	entries, to  []string
	csv, json    bool
}

func (g *globals) exportCommand() *cobra.Command {
	var f exportFlags
	cmd := &cobra.Command{
		Use:   "export [LOG] -o FILE",
		Short: "Write the log as one bundle for an auditor, or its decisions as CSV",
		Long: `Write a log, by default the home's, as one zip with its receipts, approvals,
deletion certificates and cosignatures. The gate may be running. It holds no
argument or result unless the owner discloses some, to an auditor's age key; only
that asks for the passphrase.

With --csv, or a FILE that ends in .csv, write the decisions as a table instead.`,
		Example: `  chit audit export -o bundle.zip
  chit audit export -o bundle.zip --disclose 41,50-90 --to age1...
  chit audit export -o decisions.csv`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			f.csv = f.csv || strings.EqualFold(filepath.Ext(f.output), ".csv")
			if f.csv && f.output == "" {
				f.output = verifycli.Stdout
			}
			disclosing := slices.ContainsFunc([]string{"disclose", "to", "up-to"}, cmd.Flags().Changed)
			switch {
			case f.output == "" || !f.csv && f.output == verifycli.Stdout && ui.IsTerminal(cmd.OutOrStdout()):
				return errors.New("name the bundle's file with -o, as in -o bundle.zip")
			case f.json && f.output == verifycli.Stdout:
				return errors.New("--json needs standard output; name a file with -o")
			case f.csv && disclosing:
				return errors.New("a CSV file holds no payloads; disclose them in a bundle")
			case disclosing && (len(f.entries) == 0 || len(f.to) == 0):
				return errors.New("to disclose payloads, name the entries with --disclose and the auditor's age key with --to")
			case f.csv:
				return refusal(cmd, g.exportCSV(cmd, args, &f), audit.ErrInvalid)
			}
			return refusal(cmd, g.exportBundle(cmd, args, &f), audit.ErrInvalid)
		},
	}
	set := cmd.Flags()
	set.SortFlags = false
	set.StringVarP(&f.output, "output", "o", "", "write to `FILE`, or - for standard output")
	set.StringSliceVar(&f.entries, "disclose", nil, "include the payloads of these `ENTRIES`: all, or numbers and ranges such as 4,7-9")
	set.StringArrayVar(&f.to, "to", nil, "encrypt them to this age public `KEY`, or to those in a file (repeats)")
	set.StringVar(&f.upTo, "up-to", "personal", "keep back payloads more sensitive than `LEVEL`")
	set.BoolVar(&f.csv, "csv", false, "write the decisions as CSV")
	jsonFlag(cmd, &f.json)
	return cmd
}

func (g *globals) exportCSV(cmd *cobra.Command, args []string, f *exportFlags) error {
	path, err := verifycli.LogPath(args, g.ownLog)
	if err != nil {
		return err
	}
	progress := ui.NewProgress(cmd, "entries read")
	v, err := chit.NewVerifier(chit.Options{Progress: progress.Add})
	if err != nil {
		return err
	}
	var table *report.CSV
	var result chit.Result
	err = verifycli.WriteOutput(cmd, f.output, path, func(w io.Writer, _ string) error {
		defer progress.Clear()
		table = report.NewCSV(w)
		result, _ = v.Replay(path, audit.ReplayOptions{Visit: table.Add})
		if !result.Judged() {
			return fmt.Errorf("%s: %w", path, result.Err())
		} else if !result.Valid {
			return fmt.Errorf("%w: %w", audit.ErrInvalid, result.Err())
		}
		return table.Flush()
	})
	if err != nil {
		return err
	}
	if result.Status == chit.Unproven {
		ui.Say(cmd, "the log is unproven: %v", result.Err())
	}
	g.sayEarlierLogs(cmd, args)
	if f.json {
		return printable.JSON(cmd.OutOrStdout(), map[string]any{"file": f.output, "decisions": table.Rows, "status": result.Status})
	} else if f.output != verifycli.Stdout {
		ui.Say(cmd, "wrote %s to %s", printable.Count(table.Rows, "decision"), f.output)
	}
	return nil
}

func (g *globals) exportBundle(cmd *cobra.Command, args []string, f *exportFlags) error {
	folder, err := g.findLog(args)
	if err != nil {
		return err
	}
	progress := ui.NewProgress(cmd, "entries read")
	options := bundle.Options{Progress: progress.Add}
	var made *bundle.Contents
	err = verifycli.WriteOutput(cmd, f.output, folder, func(w io.Writer, scratch string) (err error) {
		defer progress.Clear()
		options.Scratch = scratch
		if len(f.entries) > 0 {
			options.Disclose, err = g.readDisclosure(cmd, f, folder)
			if err != nil {
				return err
			}
		}
		made, err = bundle.Export(w, audit.Folder(folder), options)
		return err
	})
	if err != nil {
		return err
	}
	sayUnusableMark(cmd, folder)
	g.sayEarlierLogs(cmd, args)
	if made.TooSensitive > 0 {
		ui.Say(cmd, "%d payloads above %s were kept back; --up-to raises that", made.TooSensitive, options.Disclose.UpTo)
	}
	if made.Absent > 0 {
		ui.Say(cmd, "%d payloads were erased, never stored, or are under a key that the vault no longer holds", made.Absent)
	}
	if f.json {
		return printable.JSON(cmd.OutOrStdout(), struct {
			File string `json:"file"`
			*bundle.Contents
		}{f.output, made})
	}
	ui.Say(cmd, "wrote %s (entries %d, receipts %d, approvals %d, certificates %d, disclosed payloads %d)",
		f.output, made.Entries, made.Receipts, made.Approvals, made.Certificates, made.Disclosed)
	return nil
}

// readDisclosure reads the flags first, so that nobody types a passphrase for a mistyped one.
func (g *globals) readDisclosure(cmd *cobra.Command, f *exportFlags, folder string) (*bundle.Disclosure, error) {
	d := &bundle.Disclosure{Home: filepath.Join(folder, "..")}
	if err := d.UpTo.UnmarshalText([]byte(f.upTo)); err != nil {
		return nil, fmt.Errorf("--up-to: %w", err)
	}
	for _, text := range f.entries {
		entries := governance.Range{Last: math.MaxInt64}
		if word := strings.TrimSpace(text); !strings.EqualFold(word, "all") {
			if err := entries.Parse(word); err != nil {
				return nil, fmt.Errorf("--disclose takes all, or numbers and ranges such as 4,7-9, not %q", text)
			}
		}
		d.Entries = append(d.Entries, entries)
	}
	for _, key := range f.to {
		text := []byte(strings.TrimSpace(key))
		if _, err := os.Stat(key); err == nil {
			text, _ = split.ReadFile(key) // what cannot be read holds no key
		}
		more, err := age.ParseRecipients(strings.NewReader(string(text)))
		if err != nil { // it may be a secret key, so it is not repeated
			return nil, errors.New("--to takes an age public key, which starts with age1, or a file of them; " +
				"`age-keygen -y` prints an auditor's")
		}
		d.To = append(d.To, more...)
	}
	// Payloads that are out of reach would pass for erased ones.
	if _, err := store.AllBuckets(homedir.Dir(d.Home)); err != nil {
		return nil, err
	}
	owner, err := g.unlock(cmd)
	if err != nil {
		return nil, err
	}
	d.Keys = owner.Vault.Identities()
	return d, nil
}
