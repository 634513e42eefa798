package main

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/internal/cosign"
	"github.com/chit/chit/internal/split"
)

func auditCommand() *cobra.Command {
	var keyText, checkpoint, gates string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "audit URL|TILES --key KEY [LOG...]",
		Short: "List each gate's latest checkpoint, and check gates' logs against all that they published",
		Long: `Read a whole fleet log, from its URL or a folder of its tiles, and check every entry
against the signed root. Each LOG, a gate's log folder, must verify and must extend
every checkpoint that the gate ever published.

  verified  exit 0  nothing contradicts
  invalid   exit 1  a gate, or the fleet log itself, has forked or been rolled back
            exit 2  bad usage, or something cannot be read
  unproven  exit 3  a LOG was never published, a gate's sizes fell, or a key is in doubt`,
		Example: `  chit-log audit https://log.example.com/fleet --key "$(cat fleet.key)" gate7/log`, Args: takes(math.MaxInt),
		RunE: func(cmd *cobra.Command, args []string) error {
			key, err := cosign.ParseLogKey(keyText)
			if err != nil {
				return fmt.Errorf("--key, which `chit-log key` prints: %w", err)
			}
			var logs []string
			for _, path := range args[1:] {
				folder := audit.FindLog(path)
				if folder == "" {
					return fmt.Errorf("%s is not a gate's log; name a log's folder, a home, or an unzipped bundle", path)
				}
				logs = append(logs, folder)
			}
			// Each thing is read before whatever must extend it, so that live logs never look rolled back.
			earlier, err := provenHeads(key, logs)
			if err != nil {
				return err
			}
			if cmd.Flags().Changed("checkpoint") {
				head, err := readCheckpoint(key, checkpoint)
				if err != nil {
					return fmt.Errorf("--checkpoint: %w", err)
				}
				earlier = append(earlier, head)
			}
			enrolled, err := readLabels(source(args[0]), gates)
			if err != nil {
				return err
			}
			progress := ui.NewProgress(cmd, "checked")
			defer progress.Clear()
			l, err := readFleetLog(cmd.Context(), source(args[0]), key, earlier, progress.Add)
			if err != nil {
				return err
			}
			for _, path := range logs {
				if err := l.compare(path, progress.Add); err != nil {
					return fmt.Errorf("%s: %w", path, err)
				}
			}
			progress.Clear()
			l.label(enrolled)
			return l.report(cmd.OutOrStdout(), key, asJSON)
		},
	}
	cmd.Flags().StringVar(&keyText, "key", "", "the fleet log's verifier `KEY`")
	cmd.Flags().StringVar(&checkpoint, "checkpoint", "", "an earlier checkpoint `FILE` that the fleet log must extend")
	cmd.Flags().StringVar(&gates, "gates", "", "name gates by their labels in this gates.txt `FILE` (default the fleet log's own)")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a line of JSON for the fleet log, then one for each gate")
	return cmd
}

func readCheckpoint(key cosign.LogKey, path string) (cosign.Head, error) {
	signed, err := split.ReadFile(path)
	if err != nil {
		return cosign.Head{}, err
	}
	return key.Open(cosign.Tidy(signed))
}

// provenHeads are the fleet log's own checkpoints, out of the proofs that it gave to gates.
func provenHeads(key cosign.LogKey, logs []string) (heads []cosign.Head, err error) {
	for _, path := range logs {
		proof, err := split.ReadFile(filepath.Join(path, key.ProofFile()))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		// A damaged proof binds the fleet log to nothing, and must not stop the gate's audit.
		if in, err := key.OpenProof(cosign.Tidy(proof)); err == nil {
			heads = append(heads, in.Fleet)
		}
	}
	return heads, nil
}
