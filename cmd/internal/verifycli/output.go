package verifycli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/internal/logfile"
)

// Stdout is the name of standard output for -o.
const Stdout = "-"

// WriteOutput makes the file that -o names from a log or a bundle, whole or not
// at all. Write gets a folder in which it may keep scratch files.
func WriteOutput(cmd *cobra.Command, target, source string, write func(w io.Writer, scratch string) error) error {
	if real, err := filepath.EvalSymlinks(target); err == nil && target != Stdout {
		target = real
	}
	if err := checkTarget(target, source); err != nil {
		return err
	}
	info, err := os.Stat(target)
	stream := target == Stdout || err == nil && !info.Mode().IsRegular()
	folder := filepath.Dir(target)
	if stream {
		folder = os.TempDir()
	}
	draft, err := os.CreateTemp(folder, ".chit-*.tmp")
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("%s cannot be written: %w", target, pathErr.Err)
	} else if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	defer draft.Close()
	w := bufio.NewWriterSize(draft, 256<<10)
	if err := cmp.Or(write(w, folder), w.Flush()); err != nil {
		return err
	}
	if stream {
		return copyOut(cmd, target, draft)
	}
	if err := cmp.Or(draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), target)
}

// copyOut copies a finished draft to standard output, a pipe or a device.
func copyOut(cmd *cobra.Command, target string, draft *os.File) error {
	out := cmd.OutOrStdout()
	if target != Stdout {
		file, err := os.OpenFile(target, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		defer file.Close()
		out = file
	}
	_, err := io.Copy(out, io.NewSectionReader(draft, 0, 1<<62))
	return err
}

// checkTarget refuses a target that would replace the evidence, or a file of its home.
func checkTarget(target, source string) error {
	same := func(a, b string) bool {
		first, err := os.Stat(a)
		second, err2 := os.Stat(b)
		return err == nil && err2 == nil && os.SameFile(first, second)
	}
	info, err := os.Stat(target)
	folder, log := filepath.Dir(target), audit.FindLog(source)
	_, noHome := os.Stat(filepath.Join(folder, logfile.MarkFile))
	ours := slices.Contains([]string{".zip", ".csv", ".html"}, strings.ToLower(filepath.Ext(target)))
	switch {
	case target == Stdout:
	case err == nil && info.IsDir():
		return fmt.Errorf("%s is a folder; give -o the name of a file", target)
	case same(target, source), log != "" && same(folder, log), err == nil && noHome == nil && !ours:
		return fmt.Errorf("%s is part of the evidence or of a home; write to another place", target)
	}
	return nil
}
