package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/cmd/internal/witness"
	"github.com/chit/chit/internal/cosign"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/printable"
)

func (g *globals) publishCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "publish", Short: "Have witnesses cosign the log's checkpoint, and put it in fleet logs",
		Long: `Send the log's checkpoint to every witness and fleet log that has been added, and
keep what they sign in the log's folder. The daemon does the same on a timer. A
checkpoint shows them the log's name, its size and one hash.

  exit 0  all of them took it
  exit 1  the log was cut short, or contradicts what one has seen
  exit 2  one could not be reached, or has not enrolled this log`,
		Example: `  chit audit publish key
  chit audit publish add --witness KEY https://witness.example.com
  chit audit publish`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, _, err := g.publishedLog(cmd)
			if err != nil {
				return err
			}
			outcomes, err := witness.Publish(cmd.Context(), dir)
			if err != nil {
				return refusal(cmd, err, audit.ErrInvalid)
			}
			if len(outcomes) == 0 {
				return errors.New("there is nowhere to publish to; see `chit audit publish add --help`")
			}
			return printOutcomes(cmd, outcomes, asJSON)
		},
	}
	cmd.PersistentFlags().BoolVar(&asJSON, "json", false, "print JSON lines")
	cmd.AddCommand(g.publishKeyCommand(&asJSON), g.publishAddCommand(), g.publishListCommand(&asJSON), g.publishRemoveCommand())
	return cmd
}

// publishedLog finds a home that has a log, and gives the key that signs its checkpoint.
func (g *globals) publishedLog(cmd *cobra.Command) (dir homedir.Dir, key cosign.LogKey, err error) {
	h, err := g.openHome(cmd)
	if err != nil {
		return dir, key, err
	}
	log, err := witness.OpenHome(h.Dir)
	if err != nil {
		return dir, key, err
	}
	return h.Dir, log.Key, nil
}

func printOutcomes(cmd *cobra.Command, outcomes []witness.Outcome, asJSON bool) error {
	var exit error
	for _, o := range outcomes {
		line := struct {
			Kind    string `json:"kind"`
			Name    string `json:"name"`
			URL     string `json:"url"`
			Status  string `json:"status"`
			Entries int64  `json:"entries"`
			Error   string `json:"error,omitzero"`
		}{Kind: o.Kind, Name: o.Name(), URL: o.URL, Status: "published", Entries: o.Size}
		if _, conflict := errors.AsType[witness.Conflict](o.Err); conflict {
			line.Status = "conflict"
			line.Error = o.Err.Error()
			exit = ui.ExitRefused
		} else if o.Err != nil {
			line.Status = "failed"
			line.Error = o.Err.Error()
			exit = cmp.Or[error](exit, ui.ExitUsage)
		}
		var err error
		switch {
		case asJSON:
			err = printable.JSON(cmd.OutOrStdout(), line)
		case o.Err != nil:
			ui.Say(cmd, "%s %s: %s", line.Kind, line.Name, line.Error)
		default:
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s %s signed for the log at size %d\n", line.Kind, printable.Safe(line.Name), line.Entries)
		}
		if err != nil {
			return err
		}
	}
	return exit
}

func (g *globals) publishKeyCommand(asJSON *bool) *cobra.Command {
	return &cobra.Command{
		Use: "key", Short: "Print the verifier key that a witness or fleet log must enrol",
		Long: "Print the key that checks this log's checkpoints. The part before the first + is the\nlog's origin. " +
			"Enrol it again after the agent's key is rotated.",
		Example: "  chit audit publish key | chit-log enrol fleet", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, key, err := g.publishedLog(cmd)
			if err != nil {
				return err
			}
			return ui.Print(cmd, *asJSON, map[string]string{"origin": key.Origin, "key": key.String()}, key.String())
		},
	}
}

func (g *globals) publishAddCommand() *cobra.Command {
	var witnessKey, fleetKey string
	cmd := &cobra.Command{
		Use: "add (--witness KEY | --fleet KEY) URL", Short: "Publish to a witness or a fleet log from now on",
		Example: `  chit audit publish add --fleet "$(cat fleet.key)" https://log.example.com/fleet`, Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if (witnessKey == "") == (fleetKey == "") {
				return errors.New("give the verifier key of either a --witness or a --fleet log")
			}
			target := witness.Target{
				Kind: witness.KindWitness, URL: strings.TrimSpace(args[0]), Key: strings.TrimSpace(witnessKey + fleetKey),
			}
			if fleetKey != "" {
				target.Kind = witness.KindFleet
			}
			dir, key, err := g.publishedLog(cmd)
			if err != nil {
				return err
			}
			if err := witness.Add(cmd.Context(), dir, target); err != nil {
				return err
			}
			ui.Say(cmd, "added %s; its operator must enrol %s", target.Name(), key)
			return nil
		},
	}
	cmd.Flags().StringVar(&witnessKey, "witness", "", "the witness's verifier `KEY`")
	cmd.Flags().StringVar(&fleetKey, "fleet", "", "the fleet log's verifier `KEY`")
	return cmd
}

func (g *globals) publishListCommand(asJSON *bool) *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List where the checkpoint is published", Example: "  chit audit publish list", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, _, err := g.publishedLog(cmd)
			if err != nil {
				return err
			}
			targets, err := witness.Targets(dir)
			table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			for _, t := range targets {
				if *asJSON {
					err = errors.Join(err, printable.JSON(cmd.OutOrStdout(), t))
				} else {
					fmt.Fprintf(table, "%s\t%s\t%s\n", t.Kind, printable.Safe(t.URL), printable.Safe(t.Key))
				}
			}
			return errors.Join(err, table.Flush())
		},
	}
}

func (g *globals) publishRemoveCommand() *cobra.Command {
	return &cobra.Command{
		Use: "remove NAME|URL|KEY", Short: "Stop publishing to a witness or a fleet log",
		Example: "  chit audit publish remove witness.example.com", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, _, err := g.publishedLog(cmd)
			if err != nil {
				return err
			}
			return witness.Remove(cmd.Context(), dir, strings.TrimSpace(args[0]))
		},
	}
}
