package cli

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"github.com/chit/chit"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/evm"
	"github.com/chit/chit/evm/node"
	"github.com/chit/chit/evm/settle"
	"github.com/chit/chit/internal/printable"
	"github.com/chit/chit/internal/split"
)

type proveFlags struct {
	request                 node.Request
	node                    nodeFlags
	evidence, until, output string
	json                    bool
}

func (g *globals) proveCommand() *cobra.Command {
	f := new(proveFlags)
	cmd := &cobra.Command{
		Use:   "prove TXHASH",
		Short: "Gather proof from a node that a transaction settled",
		Long: `Gather proof from a node that a transaction settled, for chit verify to check offline.

The node need not be trusted: whoever checks the proof names a block that they trust.
The exit status is 0 when the proof is written, 1 when it shows a revert or a mismatch,
3 when the transaction is not yet deep enough, and 2 for any other failure.`,
		Example: "  chit tx prove 0x42bb…d0cb --rpc http://127.0.0.1:8545 --evidence evidence.json -o proof.json\n" +
			"  chit verify proof.json --block-hash 0xd226…dcd7",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	set := cmd.Flags()
	set.SortFlags = false
	f.node.add(cmd, "rpc", "a node")
	set.StringVar(&f.evidence, "evidence", "", "the `FILE` with the signed record of what was prepared")
	set.Uint64Var(&f.request.ChainID, "chain", 0, "the chain id `N` that the node must be on (default the evidence's)")
	set.Uint64Var(&f.request.Confirmations, "confirmations", 1, "gather `N` blocks, counting the transaction's own")
	set.StringVar(&f.until, "block-hash", "", "gather headers up to the block with this `HASH`")
	set.DurationVar(&f.request.Wait, "wait", 0, "wait this long for the confirmations, such as 5m")
	set.StringVarP(&f.output, "output", "o", "", "write the proof to `FILE` instead of standard output")
	set.BoolVar(&f.json, "json", false, "with -o, print what the proof shows as a line of JSON")
	cmd.MarkFlagsOneRequired("rpc", "rpc-file")
	return cmd
}

func (f *proveFlags) run(cmd *cobra.Command, hash string) error {
	client, err := f.read(cmd, hash)
	if err != nil {
		return err
	}
	progress := ui.NewProgress(cmd, "fetched")
	f.request.Progress = progress.Add
	proof, err := client.Prove(cmd.Context(), f.request)
	progress.Clear()
	if errors.Is(err, node.ErrPending) {
		ui.Say(cmd, "%v; try again later, or with --wait", err)
		return ui.ExitUnproven
	} else if err != nil {
		return err
	}
	if err := writeTxJSON(cmd, f.output, proof); err != nil {
		return err
	}
	return f.report(cmd, proof)
}

// read fills in the request from the argument and the flags.
func (f *proveFlags) read(cmd *cobra.Command, hash string) (client *node.Client, err error) {
	f.request.Hash, err = settle.ParseHash(hash)
	if err != nil {
		return nil, fmt.Errorf("the transaction: %w", err)
	}
	if cmd.Flags().Changed("block-hash") {
		f.request.Until, err = settle.ParseHash(f.until)
		if err != nil {
			return nil, fmt.Errorf("--block-hash: %w", err)
		}
	}
	if cmd.Flags().Changed("evidence") {
		f.request.Evidence, err = readEvidence(f.evidence)
		if err != nil {
			return nil, fmt.Errorf("--evidence: %w", err)
		}
	}
	return f.node.required()
}

// readEvidence takes the evidence itself, or anything that has it as a member, such as an earlier proof.
func readEvidence(path string) (*evm.Evidence, error) {
	text, err := split.ReadFile(path)
	if err != nil {
		return nil, err
	}
	evidence, err := settle.ParseEvidence(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return evidence, nil
}

// report checks the proof as its reader will, and says what remains to be done.
func (f *proveFlags) report(cmd *cobra.Command, proof *settle.Proof) error {
	text, err := json.Marshal(proof)
	if err != nil {
		return err
	}
	result, _ := chit.Verify(text, chit.Options{Chain: f.request.ChainID, BlockHash: f.until}) // the result holds the error
	result.Source = f.output
	if f.json && f.output != "" {
		if err := printable.JSON(cmd.OutOrStdout(), result); err != nil {
			return err
		}
	}
	for _, problem := range result.Errors {
		ui.Say(cmd, "invalid: %s", problem)
	}
	if !result.Valid {
		return ui.ExitRefused
	}
	first, last, err := proof.Blocks()
	if err != nil {
		return err
	}
	for _, problem := range result.Unproven {
		if problem.Code != settle.CodeNoTrustedBlock {
			ui.Say(cmd, "unproven: %s", problem)
		}
	}
	ui.Say(cmd, "the transaction is in block %d; "+
		"to check the proof, give chit verify --block-hash the hash of block %d from a source you trust",
		first, last)
	return nil
}
