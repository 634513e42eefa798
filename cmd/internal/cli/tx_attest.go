package cli

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/evm/tx"
)

type attestFlags struct {
	claims                evm.Claims
	quote, minOut, amount *evm.Amount
	life                  time.Duration
	attach                []string
	output                string
}

func (g *globals) attestCommand() *cobra.Command {
	f := new(attestFlags)
	cmd := &cobra.Command{
		Use:   "attest slippage|route|vault|order|trigger FILE",
		Short: "Vouch for one transaction, with this home's agent key",
		Long: `Vouch for one transaction, with this home's agent key.

Run it in a home of its own, away from the agent that spends, and list that home's key under
evm.attesters or evm.triggers in the spender's policy. FILE is a prepared transaction or, for
all but a trigger, one as a wallet writes it. Pass the result to --attach.`,
		Example: "  chit --home quoter tx attest slippage swap.json --quote 1000000 -o quote.json\n" +
			"  chit --home quoter tx attest route bridge.json --attach quote.json -o route.json\n" +
			"  chit --home watcher tx attest trigger pay.json -o trigger.json",
		Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error { return g.attest(cmd, f, args[0], args[1]) },
	}
	cmd.Flags().SortFlags = false
	amountFlag(cmd, &f.quote, "quote", "slippage: the `UNITS` of output that were quoted")
	amountFlag(cmd, &f.minOut, "min-out", "slippage: the least `UNITS` of output, when chit cannot decode the calldata")
	accountFlag(cmd, &f.claims.Token, "token", "vault, order: the `ADDR` of the asset or the collateral")
	amountFlag(cmd, &f.claims.MinShares, "min-shares", "vault: the fewest `SHARES` that a deposit may give")
	amountFlag(cmd, &f.claims.MaxShares, "max-shares", "vault: the most `SHARES` that a withdrawal may take")
	amountFlag(cmd, &f.amount, "amount", "order: the `UNITS` of collateral")
	accountFlag(cmd, &f.claims.Receiver, "receiver", "order: the `ADDR` that it pays (default the sender)")
	attachFlag(cmd, &f.attach)
	cmd.Flags().DurationVar(&f.life, "ttl", time.Minute, "how long it holds, up to 2m")
	cmd.Flags().StringVarP(&f.output, "output", "o", "", "write it to `FILE` instead of standard output")
	return cmd
}

func (f *attestFlags) read(kind string) (evm.Claims, error) {
	claims := f.claims
	claims.Kind = kind
	switch {
	case kind == "slippage" && f.quote != nil:
		claims.QuoteOut, claims.MinOut = *f.quote, *cmp.Or(f.minOut, new(evm.Amount))
	case kind == "order" && claims.Token != nil && f.amount != nil:
		claims.Amount = *f.amount
	case kind == "vault" && claims.Token != nil, kind == "route", kind == "trigger":
	default:
		return claims, errors.New("attest one of: " +
			"slippage with --quote, route, vault with --token, order with --token and --amount, trigger")
	}
	return claims, nil
}

func (g *globals) attest(cmd *cobra.Command, f *attestFlags, kind, path string) error {
	claims, err := f.read(kind)
	if err != nil {
		return err
	}
	r, err := readAttestable(cmd, path, kind)
	if err != nil {
		return err
	}
	if err := attach(cmd, r, f.attach); err != nil {
		return err
	}
	h, err := g.openHome(cmd)
	if err != nil {
		return err
	}
	attester, err := h.Agent(cmd.Context())
	if err != nil {
		return err
	}
	signed, err := tx.Attest(attester.Key, r, claims, time.Now(), f.life)
	if err != nil {
		return err
	}
	return writeTxJSON(cmd, f.output, signed)
}

func readAttestable(cmd *cobra.Command, path, kind string) (*evm.Request, error) {
	r, d, err := readTxFile(cmd, path)
	switch {
	case err != nil || r != nil:
		return r, err
	case kind == "trigger":
		return nil, fmt.Errorf("%s is not a prepared transaction, which is what a trigger names", path)
	}
	r, err = d.Attestable()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return r, nil
}
