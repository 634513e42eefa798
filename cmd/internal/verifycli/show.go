package verifycli

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/chit/chit"
	"github.com/chit/chit/audit"
	"github.com/chit/chit/audit/bundle"
	"github.com/chit/chit/cmd/internal/listing"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/internal/check"
)

// show makes the auditor's listing, which needs no home.
func show() *cobra.Command {
	var flags Flags
	var l listing.Listing
	cmd := &cobra.Command{
		Use:   "show LOG",
		Short: "Replay a log and list its entries, as lines, JSON, CSV or OCSF",
		Long: `Replay a log or a bundle, and list the entries that the filters select. Nothing is
listed from an invalid one. Exits are those of verify, as are the flags that say
whom to trust.`,
		Example: `  chit-verify show bundle.zip --decision approved --tool refund --over 100 --since 2026-03-01 --until 2026-04-01
  chit-verify show bundle.zip --csv > decisions.csv`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			l.JSON = flags.json
			if err := l.Check(); err != nil {
				return err
			}
			options, err := flags.Options(cmd)
			if err != nil {
				return err
			}
			if audit.FindLog(args[0]) == "" && !IsBundleFile(args[0]) {
				return fmt.Errorf("there is no log in %s; name a log's folder or a bundle", args[0])
			}
			result, err := ListWhole(cmd, &l, args[0], options)
			if err != nil {
				return err
			}
			ui.Say(cmd, "%d entries match, in the log of owner %s", l.Count, result.SignerID)
			if l.Follows != "" {
				ui.Say(cmd, "it follows the log %.80s, whose entries are not in it; ask the owner for that one too", l.Follows)
			}
			if result.Status == chit.Unproven && !flags.allowUnproven {
				return ui.ExitUnproven
			}
			return nil
		},
	}
	l.AddFlags(cmd.Flags())
	flags.AddTrust(cmd)
	cmd.Flags().Lookup("json").Usage = "print each entry as a line of JSON"
	return cmd
}

// IsBundleFile reports whether a path is to be read as a bundle.
func IsBundleFile(name string) bool {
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

// ListWhole prints a listing only once the whole log has passed. Until then it lies in a temporary file, so it must hold no payload.
func ListWhole(cmd *cobra.Command, l *listing.Listing, path string, o chit.Options) (result chit.Result, err error) {
	err = WriteOutput(cmd, Stdout, path, func(w io.Writer, _ string) error {
		l.Start(w)
		result, err = ReplayLog(cmd, path, o, audit.ReplayOptions{Visit: l.Visit}, true)
		if err != nil {
			return err
		}
		return l.Flush()
	})
	if err == nil && result.Status == chit.Unproven {
		ui.Say(cmd, "the log is unproven: %v", result.Err())
	}
	return result, err
}

// ReplayLog replays a log's folder or a bundle for the sake of its entries, and fails if it is invalid.
func ReplayLog(cmd *cobra.Command, path string, o chit.Options, replay audit.ReplayOptions, showProgress bool) (chit.Result, error) {
	progress := ui.NewProgress(cmd, "entries read")
	if showProgress {
		o.Progress = progress.Add
	}
	v, err := chit.NewVerifier(o)
	if err != nil {
		return chit.Result{}, err
	}
	result, _ := v.Replay(path, replay)
	progress.Clear()
	switch {
	case !result.Judged():
		return result, fmt.Errorf("%s: %w", path, result.Err())
	case !result.Valid:
		ui.Say(cmd, "the log in %s is invalid, so rely on none of it: %v", path, result.Err())
		return result, ui.ExitRefused
	}
	return result, nil
}
