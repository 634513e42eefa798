package cli

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/signer"
	"github.com/chit/chit/evm"
	"github.com/chit/chit/evm/node"
	"github.com/chit/chit/evm/tx"
)

// replacement is the request for the same payment and nonce as a stuck transaction, at higher fees.
func (f *prepareFlags) replacement(cmd *cobra.Command, guards *txGuards, client *node.Client, args []string) (*evm.Request, error) {
	if client == nil || len(args) > 0 {
		return nil, errors.New("--replace needs --rpc, and takes no FILE")
	}
	tries, unread := signer.Store{Home: guards.dir}.Tries()
	i := slices.IndexFunc(tries, func(t *signer.Try) bool { return isHashOf(t, f.replace) })
	if i < 0 {
		return nil, errors.Join(errors.New("--replace: the signer has no such transaction on record; `chit tx list` shows those it has"), unread)
	}
	stuck, t := tries[i].Request, tries[i].Transaction
	priced := &tx.Draft{
		ChainID: new(evm.NewAmount(t.ChainID)), Nonce: new(evm.NewAmount(t.Nonce)), Gas: new(evm.NewAmount(t.Gas)),
		MaxFee: f.given.MaxFee, Tip: f.given.Tip,
	}
	if err := client.Complete(cmd.Context(), priced); err != nil {
		return nil, err
	}
	draft := tx.Replacing(t, priced)
	for _, fee := range [][2]*evm.Amount{{f.given.MaxFee, draft.MaxFee}, {f.given.MaxFee, draft.GasPrice}, {f.given.Tip, draft.Tip}} {
		if given, needed := fee[0], fee[1]; given != nil && needed != nil && given.Cmp(*needed) < 0 {
			return nil, fmt.Errorf("a fee of %s is too low to replace it; give at least %s", given, needed)
		}
	}
	if t.Legacy && f.given.Tip != nil {
		return nil, errors.New("it is a legacy transaction, which has no tip; raise --max-fee")
	}
	r, err := draft.Request(guards.policy(), time.Now().Add(f.life))
	if err != nil {
		return nil, err
	}
	r.ID, r.Grant, r.Movements = stuck.ID, stuck.Grant, stuck.Movements
	if cmd.Flags().Changed("grant") {
		r.Grant = f.grant
	}
	return r, nil
}
