// Package verifycli holds the commands that chit and chit-verify share. None
// of them can reach a signing key or the network.
package verifycli

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"runtime/debug"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/chit/chit"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/internal/printable"
	"github.com/chit/chit/spec"
)

// Verify makes the verify command, under the name by which it is run.
func Verify(use, program string) *cobra.Command {
	var flags Flags
	var listKinds bool
	cmd := &cobra.Command{
		Use:   use + " [PATH... | -]",
		Short: "Check receipts, identities, grants and logs, offline",
		Long: `Check what a piece of evidence proves, offline. A path is one artifact, a JSON
array, JSON Lines, a database, a log, a bundle, or a folder or archive of any of
these. The kind is recognised from the content.

  verified  exit 0  intact, in force, and tied to the id that it names
  invalid   exit 1  a check failed, or there is nothing to check
            exit 2  bad usage, or a file that cannot be read or recognised
  unproven  exit 3  intact, but something essential is not established`,
		Example: fmt.Sprintf(`  %[1]s receipt.json
  %[1]s --list evidence.tar.gz
  %[1]s --identity motebit.md --json receipts/
  %[1]s --head 7bc53c19... motebit.db`, program),
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, paths []string) error {
			if listKinds && len(paths) > 0 {
				return errors.New("--kinds only lists the kinds; leave it out to check a path")
			} else if listKinds {
				return printKinds(cmd, flags.json)
			}
			if len(paths) == 0 && ui.IsTerminal(cmd.InOrStdin()) {
				return fmt.Errorf("name a file or folder to check, or - for standard input; see `%s --help`", program)
			}
			return flags.verify(cmd, func(v *chit.Verifier) iter.Seq[chit.Result] { return inputs(cmd, v, paths) })
		},
	}
	flags.AddTrust(cmd)
	flags.addKinds(cmd)
	cmd.Flags().BoolVar(&listKinds, "kinds", false, "list the kinds of artifact and exit")
	cmd.AddCommand(approvalForm(program), contentForm(program), exampleForm(program))
	return cmd
}

func (f *Flags) verify(cmd *cobra.Command, results func(*chit.Verifier) iter.Seq[chit.Result]) error {
	options, err := f.Options(cmd)
	if err != nil {
		return err
	}
	// Most of the heap is text, which costs nothing to mark, so a lower peak comes cheap.
	debug.SetGCPercent(50)
	out := f.NewReport(cmd)
	options.Progress, options.Explain = out.Progress.Add, f.json || f.list
	v, err := chit.NewVerifier(options)
	if err != nil {
		return err
	}
	for r := range results(v) {
		if err := out.Add(&r); err != nil {
			return err
		}
	}
	return out.Close(v.Skipped())
}

// inputs checks the paths in order, where "-" or none means standard input.
func inputs(cmd *cobra.Command, v *chit.Verifier, paths []string) iter.Seq[chit.Result] {
	if len(paths) == 0 {
		paths = []string{"-"}
	}
	return v.Inputs(cmd.InOrStdin(), paths...)
}

func printKinds(cmd *cobra.Command, asJSON bool) error {
	w := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	var err error
	for _, k := range chit.Kinds() {
		switch {
		case asJSON:
			err = errors.Join(err, printable.JSON(w, map[string]any{"type": k.Type, "summary": k.Summary, "needs_expect": k.OnRequest}))
		case k.OnRequest:
			fmt.Fprintf(w, "%s\t%s (needs --expect)\n", k.Type, k.Summary)
		default:
			fmt.Fprintf(w, "%s\t%s\n", k.Type, k.Summary)
		}
	}
	return errors.Join(err, w.Flush())
}

// form makes one of motebit-verify's named forms.
func form(cmd *cobra.Command, results func(f *Flags, args []string) error) *cobra.Command {
	var flags Flags
	flags.AddTrust(cmd)
	flags.addKinds(cmd)
	cmd.PreRunE = refuseClash
	cmd.RunE = func(_ *cobra.Command, args []string) error { return results(&flags, args) }
	return cmd
}

func approvalForm(program string) *cobra.Command {
	cmd := &cobra.Command{
		Use: "approval-decision FILE", Short: "Check a file that must be an approval decision", Args: cobra.ExactArgs(1),
		Example: "  " + program + " approval-decision decision.json --expect-verdict approved",
	}
	return form(cmd, func(f *Flags, args []string) error {
		if !slices.Contains([]string{"", cmd.Name()}, strings.ToLower(f.options.Expect)) {
			return fmt.Errorf("this form expects an %s; leave --expect out", cmd.Name())
		}
		f.options.Expect = cmd.Name()
		return f.verify(cmd, func(v *chit.Verifier) iter.Seq[chit.Result] { return inputs(cmd, v, args) })
	})
}

func exampleForm(program string) *cobra.Command {
	cmd := &cobra.Command{
		Use: "example", Short: "Check a receipt that comes with chit", Args: cobra.NoArgs,
		Example: "  " + program + " example",
	}
	return form(cmd, func(f *Flags, _ []string) error {
		return f.verify(cmd, func(v *chit.Verifier) iter.Seq[chit.Result] {
			return v.Reader("example", bytes.NewReader(spec.ExampleReceipt))
		})
	})
}
