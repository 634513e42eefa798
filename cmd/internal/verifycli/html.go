package verifycli

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/chit/chit"
	"github.com/chit/chit/audit"
	"github.com/chit/chit/audit/bundle"
	"github.com/chit/chit/audit/report"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/internal/check"
)

var errUnjudged = errors.New("there is nothing to report on")

// HTMLReport makes the report command. Own, if not nil, finds the log when none is named.
func HTMLReport(program string, own func() (string, error)) *cobra.Command {
	var flags Flags
	var output string
	cmd := &cobra.Command{
		Use:   "report [LOG] -o FILE",
		Short: "Replay a log and write what was found as one HTML page",
		Long: `Replay a log or a bundle, and write the verdict, a timeline, spend, approvals,
policy changes, keys, erasures and a searchable table as one HTML file that makes
no request. An invalid log gets a page too, which leads to the first bad entry.
Exits and flags are those of verify.`,
		Example: "  " + program + " log/ -o report.html\n  " + program + " bundle.zip --age-identity auditor.key -o report.html",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			path, err := LogPath(args, own)
			if err != nil {
				return err
			}
			if output == "" || output == Stdout {
				return errors.New("name the page's file with -o, as in -o report.html")
			}
			var verdict error
			err = WriteOutput(cmd, output, path, func(w io.Writer, _ string) error {
				var page *report.Report
				verdict = flags.verify(cmd, func(v *chit.Verifier) iter.Seq[chit.Result] {
					collectForReplay()
					log, release := logFiles(path)
					defer release()
					page = report.New(log, func(o audit.ReplayOptions) (chit.Result, *audit.Totals) { return v.Replay(path, o) })
					return slices.Values([]chit.Result{page.Result})
				})
				if page == nil || !page.Result.Judged() {
					return cmp.Or(verdict, errUnjudged)
				}
				page.Checked = cmp.Or(flags.at.Time, time.Now())
				page.Program = cmd.Root().Name() + " " + ui.Version()
				page.Trusted = trusted(cmd)
				page.OwnerKnown = slices.ContainsFunc([]string{"signer", "key", "identity"}, cmd.Flags().Changed)
				return page.WriteHTML(w)
			})
			if err == nil {
				ui.Say(cmd, "wrote %s", output)
			}
			return cmp.Or(err, verdict)
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "write the page to `FILE`")
	flags.AddTrust(cmd)
	return cmd
}

// trusted lists what the verdict was checked against, for a reader who did not see the command.
func trusted(cmd *cobra.Command) (given []string) {
	names := []string{"signer", "key", "identity", "guardian", "checkpoint", "head", "witness", "quorum", "witness-age", "fleet"}
	for _, name := range names {
		if flag := cmd.Flags().Lookup(name); flag.Changed {
			given = append(given, "--"+name+" "+flag.Value.String())
		}
	}
	return given
}

// logFiles opens the log in a folder or a bundle. It gives nil for anything else, which the replay will report.
func logFiles(path string) (log fs.FS, release func()) {
	if folder := audit.FindLog(path); folder != "" {
		return os.DirFS(folder), func() {}
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() { // a pipe can be opened only once
		return nil, func() {}
	}
	file, closer, err := check.OpenFile(path)
	if err != nil {
		return nil, func() {}
	}
	source, _ := bundle.Open(file, file.Size)
	return source.Log, func() { _ = closer.Close() }
}
