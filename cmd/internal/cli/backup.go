package cli

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/home"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/cmd/internal/verifycli"
	"github.com/chit/chit/internal/printable"
)

func (g *globals) backupCommand() *cobra.Command {
	var file string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "backup -o FILE",
		Short: "Write the whole home to one encrypted file",
		Long: `Write the home, as it stands at one moment, to one file that only the owner's
passphrase opens. It needs no passphrase itself, and the gate may be busy. It
replaces only an earlier backup, and only once the new one is whole.`,
		Example: "  chit backup -o chit.backup", Args: cobra.NoArgs,
		RunE: g.withHome(func(cmd *cobra.Command, h *home.Home, _ []string) error {
			progress := ui.NewProgress(cmd, "files written")
			defer progress.Clear()
			switch {
			case file == "":
				return errors.New("name the backup's file with -o FILE")
			case file == "-" && (asJSON || ui.IsTerminal(cmd.OutOrStdout())):
				return errors.New("-o - writes the backup itself to standard output, so redirect that and drop --json")
			case file == "-":
				_, err := h.Backup(cmd.Context(), cmd.OutOrStdout(), progress.Add)
				return err
			}
			info, err := h.BackupTo(cmd.Context(), file, progress.Add)
			progress.Clear()
			if err != nil {
				return err
			}
			return ui.Print(cmd, asJSON, info, fmt.Sprintf("%s holds the home, with %d entries", printable.Safe(file), info.Entries))
		}),
	}
	cmd.Flags().StringVarP(&file, "output", "o", "", "write the backup to `FILE`, or with - to standard output")
	jsonFlag(cmd, &asJSON)
	return cmd
}

func (g *globals) restoreHomeCommand() *cobra.Command {
	var setup setupFlags
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Make a home from a backup",
		Long: `Make a home from a backup, with the passphrase that the owner had when it was made.
It never overwrites a home. The backup may be behind, so you sign that later entries
are lost: the gate is disarmed, all grants, approvals and daemon tokens end, and the
log verifies as unproven. A FILE of - is standard input.`,
		Example: "  chit restore chit.backup", Args: cobra.ExactArgs(1),
		RunE: g.withHome(func(cmd *cobra.Command, h *home.Home, args []string) error {
			backup := cmd.InOrStdin()
			if args[0] != "-" {
				file, err := os.Open(args[0])
				if err != nil {
					return err
				}
				defer file.Close()
				backup = file
			}
			debug.SetMemoryLimit(verifycli.ReplayHeap)
			mended, err := h.Restore(cmd.Context(), backup, setup.Setup)
			if err != nil {
				return err
			}
			return reportMended(cmd, h, setup.asJSON, "the home is restored", nil, mended)
		}),
	}
	setup.add(cmd)
	return cmd
}
