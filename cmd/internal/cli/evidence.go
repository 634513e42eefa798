package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/cmd/internal/verifycli"
	"github.com/chit/chit/internal/logfile"
	"github.com/chit/chit/internal/split"
)

func (g *globals) evidenceCommands() []*cobra.Command {
	return []*cobra.Command{g.proveEntryCommand(), g.exportCommand(), verifycli.HTMLReport("chit audit report", g.ownLog)}
}

// findLog finds the log's folder that a command names, or else the home's.
func (g *globals) findLog(args []string) (string, error) {
	path, err := verifycli.LogPath(args, g.ownLog)
	if err != nil {
		return "", err
	}
	if folder := audit.FindLog(path); folder != "" {
		return folder, nil
	}
	return "", fmt.Errorf("%s is not a log's folder; name a home with --home, or make one with `chit init`", path)
}

// sayUnusableMark is for a command that goes on with an unproven log, and would else hide that it may have been cut short.
func sayUnusableMark(cmd *cobra.Command, folder string) {
	if folder == "" {
		return
	}
	source := audit.Folder(folder)
	if err := logfile.ReadEnds(source.Log, source.Home).MarkErr; err != nil {
		ui.Say(cmd, "the log is unproven: %v; `chit doctor` says how to mend the home", err)
	}
}

// refusal gives the exit status of invalid evidence to an error that is one of its causes.
func refusal(cmd *cobra.Command, err error, causes ...error) error {
	if !slices.ContainsFunc(causes, func(cause error) bool { return errors.Is(err, cause) }) {
		return err
	}
	ui.Say(cmd, "%v; nothing was written", err)
	return ui.ExitRefused
}

func (g *globals) proveEntryCommand() *cobra.Command {
	var sinceFile, output string
	cmd := &cobra.Command{
		Use:   "prove [ENTRY] [--since CHECKPOINT]",
		Short: "Prove one entry, or that the log extends an earlier checkpoint",
		Long: `Print a C2SP tlog-proof that the log holds one entry. It carries that entry and the
chain of keys from the owner, and no rule, payload or other entry. With --since it
also proves that the log extends an earlier checkpoint; with no ENTRY, only that.
` + "`chit verify` checks either. It needs no passphrase, and does not read the whole log.",
		Example: "  chit audit prove 41 -o 41.tlog-proof\n  chit audit prove --since march.checkpoint -o growth.json",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			folder, err := g.findLog(nil)
			if err != nil {
				return err
			}
			var since *audit.Checkpoint
			if cmd.Flags().Changed("since") {
				text, err := split.ReadFile(sinceFile)
				if err == nil {
					since, err = audit.ParseCheckpoint(text)
				}
				if err != nil {
					return fmt.Errorf("--since: %w", err)
				}
			}
			proof, err := makeProof(audit.Folder(folder), args, since)
			if err != nil {
				return refusal(cmd, err, audit.ErrNotExtended, audit.ErrInvalid)
			}
			write := func(w io.Writer, _ string) error {
				_, err := w.Write(proof)
				return err
			}
			if output == verifycli.Stdout {
				return write(cmd.OutOrStdout(), "")
			}
			return verifycli.WriteOutput(cmd, output, folder, write)
		},
	}
	cmd.Flags().StringVar(&sinceFile, "since", "", "an earlier copy of the log's checkpoint `FILE`")
	cmd.Flags().StringVarP(&output, "output", "o", verifycli.Stdout, "write the proof to `FILE`")
	return cmd
}

func makeProof(from audit.Source, args []string, since *audit.Checkpoint) ([]byte, error) {
	if len(args) == 0 && since == nil {
		return nil, errors.New("name an entry, or an earlier checkpoint with --since")
	} else if len(args) == 0 {
		return audit.ProveGrowth(from, since)
	}
	index, err := strconv.ParseInt(args[0], 10, 64)
	if err != nil {
		return nil, fmt.Errorf("%q is not an entry's number, as `chit audit show` lists them", args[0])
	}
	return audit.ProveEntry(from, index, since)
}
