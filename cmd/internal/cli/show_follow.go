package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/cmd/internal/listing"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/split"
)

// tailFlags say where a listing resumes, and whether it ends.
type tailFlags struct {
	follow     bool
	after      listing.Cursor
	cursorFile string
}

func (f *tailFlags) add(cmd *cobra.Command) {
	set := cmd.Flags()
	set.BoolVarP(&f.follow, "follow", "f", false, "go on as the log grows, until interrupted")
	set.Var(&f.after, "after", "start after the entry that has this cursor")
	set.StringVar(&f.cursorFile, "cursor-file", "", "start after the cursor in `FILE`, if it exists, and keep it up to date")
	cmd.MarkFlagsMutuallyExclusive("after", "cursor-file")
}

func (f *tailFlags) tailing(cmd *cobra.Command) bool {
	return f.follow || slices.ContainsFunc([]string{"after", "cursor-file"}, cmd.Flags().Changed)
}

func (f *tailFlags) readCursor(cmd *cobra.Command) error {
	if !cmd.Flags().Changed("cursor-file") {
		return nil
	}
	text, err := split.ReadFile(f.cursorFile)
	switch {
	case f.cursorFile == "":
		return errors.New("--cursor-file is empty; give it a value or leave it out")
	case errors.Is(err, fs.ErrNotExist):
		_, err = os.Stat(filepath.Dir(f.cursorFile))
	case err == nil:
		err = f.after.Set(string(text))
	}
	if err != nil {
		return fmt.Errorf("--cursor-file %s: %w", f.cursorFile, err)
	}
	return nil
}

func (f *tailFlags) tail(cmd *cobra.Command, l *listing.Listing, folder string) error {
	// A batch must end, and its cursor be saved, before the program does.
	ctx, stop := ui.UntilInterrupted(cmd)
	defer stop()
	l.Start(cmd.OutOrStdout())
	t := &listing.Tail{Listing: l, Folder: folder, After: f.after, Say: func(format string, args ...any) { ui.Say(cmd, format, args...) }}
	t.Moved = func() error { return f.saveCursor(cmd.OutOrStdout(), t.After) }
	err := t.Run(ctx, f.follow)
	if errors.Is(err, audit.ErrInvalid) {
		ui.Say(cmd, "%s: %v; nothing more is passed on, and `chit doctor` says how to mend it", folder, err)
		return ui.ExitRefused
	} else if err != nil {
		return fmt.Errorf("%s: %w", folder, err)
	}
	return l.Flush()
}

// saveCursor first makes the output durable, if that is a file, so that a power cut cannot leave the cursor ahead of it.
func (f *tailFlags) saveCursor(out io.Writer, c listing.Cursor) error {
	if f.cursorFile == "" {
		return nil
	}
	if file, ok := out.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			if err := file.Sync(); err != nil {
				return err
			}
		}
	}
	return homedir.WriteFile(f.cursorFile, []byte(c.String()+"\n"))
}
