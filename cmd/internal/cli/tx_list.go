package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/signer"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/evm"
	"github.com/chit/chit/evm/node"
	"github.com/chit/chit/internal/check"
)

// A paymentLine is one transaction that the signer signed.
type paymentLine struct {
	*signer.Try `json:",embed"`
	ID          string       `json:"id,omitzero"`
	Status      signer.Fate  `json:"status"`
	Chain       uint64       `json:"chain"`
	From        evm.Address  `json:"from"`
	Nonce       uint64       `json:"nonce"`
	Action      evm.Action   `json:"action"`
	Payee       evm.Address  `json:"payee"`
	Token       *evm.Address `json:"token,omitzero"`
	Amount      evm.Amount   `json:"amount"`
}

func (g *globals) txListCommand() *cobra.Command {
	var flags nodeFlags
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "list [ID|TXHASH]",
		Short: "List the transactions that the signer has signed",
		Long: `List the transactions that the signer has signed, oldest first: all, or those of one payment.

With --rpc the node says what became of each: paid, pending, unseen, reverted or lapsed.
A line of --json holds the evidence, as chit tx prove --evidence reads it.`,
		Example: "  chit tx list --rpc URL\n  chit tx list TXHASH --json > sent.json",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			store, err := g.signerStore(cmd)
			if err != nil {
				return err
			}
			client, err := flags.client()
			if err != nil {
				return err
			}
			tries, unread := store.Tries()
			if len(args) == 1 {
				tries = slices.DeleteFunc(tries, func(t *signer.Try) bool { return t.Request.ID != args[0] && !isHashOf(t, args[0]) })
			}
			lines, err := paymentLines(cmd, client, tries)
			if err != nil {
				return err
			}
			if len(lines) == 0 && unread == nil {
				ui.Say(cmd, "the signer has no such transaction on record")
			}
			const header = "SIGNED\tSTATUS\tID\tCHAIN\tACTION\tAMOUNT\tPAYEE\tHASH"
			return errors.Join(printList(cmd, asJSON, lines, header, paymentLine.cells), unread)
		},
	}
	flags.add(cmd, "rpc", "a node")
	jsonFlag(cmd, &asJSON)
	return cmd
}

func isHashOf(t *signer.Try, text string) bool {
	return strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "0x") == t.Hash.Hex()[2:]
}

func paymentLines(cmd *cobra.Command, client *node.Client, tries []*signer.Try) (lines []paymentLine, err error) {
	var chain uint64
	if client != nil {
		chain, err = client.ChainID(cmd.Context())
		if err != nil {
			return nil, err
		}
	}
	progress := ui.NewProgress(cmd, "looked up")
	defer progress.Clear()
	for _, try := range tries {
		t := try.Transaction
		line := paymentLine{Try: try, ID: try.Request.ID, Status: "signed", Chain: t.ChainID, From: t.From, Nonce: t.Nonce}
		line.Action, err = try.Request.Action()
		if err == nil {
			line.Payee, line.Token, line.Amount, err = try.Request.Pays()
		}
		if err == nil && t.ChainID == chain {
			line.Status, err = try.Fate(cmd.Context(), client)
		}
		if err != nil {
			return nil, err
		}
		progress.Add(1)
		lines = append(lines, line)
	}
	return lines, nil
}

func (l paymentLine) cells() string {
	asset := "wei"
	if l.Token != nil {
		asset = "of " + l.Token.String()
	}
	return fmt.Sprintf("%s\t%s\t%+q\t%d\t%s\t%s %s\t%s\t%s",
		check.Time(l.SignedAt), l.Status, l.ID, l.Chain, l.Action, l.Amount, asset, l.Payee, l.Hash)
}
