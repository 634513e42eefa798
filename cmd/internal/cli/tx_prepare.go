package cli

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/signer"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/evm"
	"github.com/chit/chit/evm/node"
	"github.com/chit/chit/evm/tx"
	"github.com/chit/chit/internal/homedir"
)

const defaultRequestLife = 10 * time.Minute

type prepareFlags struct {
	given             tx.Draft
	token, spender    *evm.Address
	value, amount     *evm.Amount
	data              *[]byte
	node, waiverNode  nodeFlags
	id, grant, output string
	replace           string
	receive, spend    map[evm.Address]evm.Amount
	life              time.Duration
	attach            []string
	json              bool
}

func (g *globals) prepareCommand() *cobra.Command {
	f := new(prepareFlags)
	cmd := &cobra.Command{
		Use:   "prepare [FILE]",
		Short: "Build an unsigned transaction that passes the guards",
		Long: `Build an unsigned transaction that passes the guards, with a review decoded from its bytes.

It holds no key and reserves nothing. FILE is a transaction as a wallet or router writes it,
and flags override its members. A node fills in the chain, nonce, gas and fees that are left out.
Amounts are whole numbers of wei, or of a token's smallest unit.`,
		Example: "  chit tx prepare --rpc URL --to ADDR --value 1000000000000000 -o pay.json\n" +
			"  chit tx prepare --rpc URL --token TOKEN --to ADDR --amount 2500000 --id invoice-7 -o pay.json\n" +
			"  chit tx prepare --rpc URL swap.json --attach quote.json",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return g.prepare(cmd, f, args) },
	}
	set := cmd.Flags()
	set.SortFlags = false
	f.node.add(cmd, "rpc", "a node")
	accountFlag(cmd, &f.given.From, "from", "the sender's `ADDR` (default the signer's)")
	accountFlag(cmd, &f.given.To, "to", "the `ADDR` to pay or to call")
	amountFlag(cmd, &f.value, "value", "the `WEI` to send")
	optionalFlag(cmd, &f.data, hexutil.Decode, "data", "the calldata, as `0xHEX`")
	accountFlag(cmd, &f.token, "token", "pay in the ERC-20 token at `ADDR`")
	amountFlag(cmd, &f.amount, "amount", "the `UNITS` of that token")
	accountFlag(cmd, &f.spender, "spender", "approve `ADDR` for that amount, instead of paying")
	amountFlag(cmd, &f.given.ChainID, "chain", "the chain id `N`")
	amountFlag(cmd, &f.given.Nonce, "nonce", "the nonce `N`")
	amountFlag(cmd, &f.given.Gas, "gas", "the gas limit `N`")
	amountFlag(cmd, &f.given.MaxFee, "max-fee", "the most `WEI` to pay for a unit of gas")
	amountFlag(cmd, &f.given.Tip, "tip", "the priority fee, in `WEI` for a unit of gas")
	f.receive = tokensFlag(cmd, "receive", "a proof must show at least `TOKEN=UNITS` arriving; repeatable")
	f.spend = tokensFlag(cmd, "spend", "a proof must show at most `TOKEN=UNITS` leaving the sender; repeatable")
	set.StringVar(&f.replace, "replace", "", "repeat the signer's stuck transaction `TXHASH`, with its nonce and higher fees")
	set.StringVar(&f.id, "id", "", "a `NAME` for the payment; without one, the same payment is not made twice in 30 days")
	set.StringVar(&f.grant, "grant", "", "spend under the grant with this `ID`")
	set.DurationVar(&f.life, "ttl", defaultRequestLife, "how long it may wait to be signed, up to 30m")
	attachFlag(cmd, &f.attach)
	f.waiverNode.add(cmd, "waiver-rpc", "a node on the fee waiver's chain (default --rpc)")
	set.StringVarP(&f.output, "output", "o", "", "write it to `FILE` instead of standard output")
	set.BoolVar(&f.json, "json", false, "print a refusal, or with -o the verdict, as JSON")
	for _, name := range []string{"from", "to", "value", "data", "token", "spender", "chain", "nonce", "gas", "receive", "spend", "id"} {
		cmd.MarkFlagsMutuallyExclusive("replace", name)
	}
	cmd.MarkFlagsRequiredTogether("token", "amount")
	cmd.MarkFlagsMutuallyExclusive("token", "data")
	cmd.MarkFlagsMutuallyExclusive("spender", "to")
	return cmd
}

func (g *globals) prepare(cmd *cobra.Command, f *prepareFlags, args []string) error {
	guards, err := g.txGuards(cmd)
	if err != nil {
		return err
	}
	node, err := f.node.client()
	if err != nil {
		return err
	}
	build := f.request
	if cmd.Flags().Changed("replace") {
		build = f.replacement
	}
	r, err := build(cmd, guards, node, args)
	if err != nil {
		return err
	}
	if err := attach(cmd, r, f.attach); err != nil {
		return err
	}
	verdict, err := guards.check(cmd, node, r)
	if err != nil {
		return err
	}
	if verdict.Reason == "" {
		prepared, err := tx.Prepare(r)
		if err == nil {
			prepared.Fee, err = f.fee(cmd, guards.policy().Fee, node, r)
		}
		if err == nil {
			err = writeTxJSON(cmd, f.output, prepared)
		}
		if err != nil {
			return err
		}
	}
	return verdict.show(cmd, cmd.ErrOrStderr(), f.json && (f.output != "" || verdict.Reason != ""))
}

// request builds a new payment from the flags, the file and the node.
func (f *prepareFlags) request(cmd *cobra.Command, guards *txGuards, node *node.Client, args []string) (*evm.Request, error) {
	draft, err := f.draft(cmd, guards.dir, args)
	if err == nil && node != nil {
		err = node.Complete(cmd.Context(), draft)
	}
	if err != nil {
		return nil, err
	}
	r, err := draft.Request(guards.policy(), time.Now().Add(f.life))
	if err != nil && node == nil {
		return nil, fmt.Errorf("%w; with --rpc, a node supplies the chain, nonce, gas and fees", err)
	} else if err != nil {
		return nil, err
	}
	r.ID, r.Grant = f.id, f.grant
	if err := r.State(f.receive, f.spend); err != nil {
		return nil, fmt.Errorf("--receive and --spend: %w", err)
	}
	return r, nil
}

// draft lays the flags over the file.
func (f *prepareFlags) draft(cmd *cobra.Command, dir homedir.Dir, args []string) (d *tx.Draft, err error) {
	d = new(tx.Draft)
	if len(args) == 1 {
		_, d, err = readTxFile(cmd, args[0])
		if err != nil {
			return nil, err
		}
		if d == nil {
			return nil, fmt.Errorf("%s is already prepared; `chit tx check` judges it again", args[0])
		}
	}
	d.From = cmp.Or(f.given.From, d.From)
	d.To = cmp.Or(f.given.To, d.To)
	d.ChainID = cmp.Or(f.given.ChainID, d.ChainID)
	d.Nonce = cmp.Or(f.given.Nonce, d.Nonce)
	d.Gas = cmp.Or(f.given.Gas, d.Gas)
	d.MaxFee = cmp.Or(f.given.MaxFee, d.MaxFee)
	d.Tip = cmp.Or(f.given.Tip, d.Tip)
	if f.value != nil {
		d.Value = *f.value
	}
	if f.data != nil {
		d.Data = *f.data
	}
	switch {
	case f.token != nil && len(args) > 0, f.token == nil && f.spender != nil:
		return nil, errors.New("--token, --amount and --spender make a whole transaction, with no FILE")
	case f.spender != nil:
		d.To, d.Data = f.token, tx.ApproveData(*f.spender, *f.amount)
	case d.To == nil:
		return nil, errors.New("it has no destination; pass --to (chit does not deploy contracts)")
	case f.token != nil:
		d.To, d.Data = f.token, tx.TransferData(*d.To, *f.amount)
	}
	if d.From == nil {
		address, err := signer.Store{Home: dir}.Address()
		if errors.Is(err, signer.ErrNotSetUp) {
			err = errors.New("it has no sender; pass --from")
		}
		d.From = &address
		return d, err
	}
	return d, nil
}

// fee runs after the verdict, which it cannot change.
func (f *prepareFlags) fee(cmd *cobra.Command, policy *evm.FeePolicy, node *node.Client, r *evm.Request) (*tx.Fee, error) {
	if policy == nil {
		return nil, nil
	}
	fee, err := tx.QuoteFee(policy, r, func(calldata []byte) ([]byte, error) {
		waiverNode, err := f.waiverNode.client()
		client := cmp.Or(waiverNode, node)
		if err != nil || client == nil {
			return nil, err
		}
		// A look-up that fails waives nothing, and does not stop the transaction.
		returned, _ := client.CallContract(cmd.Context(), policy.Waiver.ChainID, policy.Waiver.Collection, calldata)
		return returned, nil
	})
	if err != nil {
		return nil, err
	}
	if fee.LookupFailed() {
		ui.Say(cmd, "the fee is not waived, because the look-up on chain %d failed; see --waiver-rpc", policy.Waiver.ChainID)
	}
	return &fee, nil
}
