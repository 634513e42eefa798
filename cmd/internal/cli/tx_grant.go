package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/canon"
)

type txGrantFlags struct {
	chain                       uint64
	actions, destinations, caps []string
	life                        time.Duration
	subject, output             string
}

func (g *globals) txGrantCommand() *cobra.Command {
	f := new(txGrantFlags)
	cmd := &cobra.Command{
		Use:   "grant",
		Short: "Sign a grant for transactions on one chain, put it in force and print it",
		Long: `Sign a standing delegation that is bound to terms for one chain, put it in force and print it.

It narrows the policy's guards and never widens them. Each cap is a sum over the grant's life, and an
asset with no cap cannot be spent. Signing without a confirmation needs more: see chit signer serve.`,
		Example: "  chit tx grant --chain 1 --action transfer --destination ADDR --cap value=1000000 --cap fees=5000000000000000",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return g.grantTransactions(cmd, f) },
	}
	set := cmd.Flags()
	set.SortFlags = false
	set.Uint64Var(&f.chain, "chain", 0, "the chain id `N`")
	set.StringSliceVar(&f.actions, "action", nil, "an `ACTION`: transfer, approve, swap, deposit, withdraw, route or order; repeatable")
	set.StringSliceVar(&f.destinations, "destination", nil, "an `ADDR` that may be called, paid or approved; repeatable")
	set.StringArrayVar(&f.caps, "cap", nil, "`ASSET=AMOUNT`, where ASSET is value, fees or a token's address; repeatable")
	set.DurationVar(&f.life, "ttl", time.Hour, "how long it lasts, as a `DURATION` of at most 24h")
	set.StringVar(&f.subject, "subject", "", "`TEXT` that says what it is for, which auditors will see")
	set.StringVar(&f.output, "terms", "", "also write the terms to `FILE`, for chit verify --subject")
	set.Bool("json", true, "the grant is always JSON")
	for _, name := range []string{"chain", "action", "destination", "cap"} {
		_ = cmd.MarkFlagRequired(name)
	}
	return cmd
}

func (f *txGrantFlags) terms() (*evm.Limits, error) {
	t := &evm.Limits{Schema: evm.LimitsSchema, ChainID: f.chain, Caps: map[string]evm.Amount{}}
	for _, action := range f.actions {
		t.Actions = append(t.Actions, evm.Action(strings.ToLower(strings.TrimSpace(action))))
	}
	for _, text := range f.destinations {
		address, err := evm.ParseAddress(strings.TrimSpace(text))
		if err != nil {
			return nil, fmt.Errorf("--destination: %w", err)
		}
		t.Destinations = append(t.Destinations, address)
	}
	for _, text := range f.caps {
		asset, digits, _ := strings.Cut(text, "=")
		amount, err := evm.ParseAmount(digits)
		if err == nil && strings.HasPrefix(asset, "0x") {
			_, err = evm.ParseAddress(asset)
		}
		if err != nil {
			return nil, fmt.Errorf("--cap is ASSET=AMOUNT: %w", err)
		}
		asset = strings.ToLower(asset)
		if _, twice := t.Caps[asset]; twice {
			return nil, fmt.Errorf("--cap names %.42s twice", asset)
		}
		t.Caps[asset] = amount
	}
	return t, t.Validate()
}

func (g *globals) grantTransactions(cmd *cobra.Command, f *txGrantFlags) error {
	terms, err := f.terms()
	if err != nil {
		return err
	}
	guards, err := g.txGuards(cmd)
	if err != nil {
		return err
	}
	if guards.policy().Chain(terms.ChainID) == nil {
		return fmt.Errorf("chain %d is not in the sealed policy, so the grant would allow nothing", terms.ChainID)
	}
	doc, err := canon.Marshal(terms)
	if err == nil && f.output != "" {
		err = writeTxJSON(cmd, f.output, terms)
	}
	if err != nil {
		return err
	}
	grant := &governance.Grant{Scope: evm.Tool, Subject: f.subject}
	grant.BindTo(evm.LimitsSchema, doc.Value())
	return g.issueGrant(cmd, grant, f.life, doc.Value(), grantReach{})
}

// An evmGrantLine is what `chit grant list` adds for a grant of transactions.
type evmGrantLine struct {
	Terms *evm.Limits           `json:"terms"`
	Spent map[string]evm.Amount `json:"spent"`
}

func newEVMGrantLine(s *governance.State, live *governance.LiveGrant) *evmGrantLine {
	if live.EVM == nil {
		return nil
	}
	return &evmGrantLine{live.EVM, s.EVM.UnderGrant(live.Grant.ID)}
}

func (l *evmGrantLine) String() string {
	var sums []string
	for _, asset := range slices.Sorted(maps.Keys(l.Terms.Caps)) {
		sums = append(sums, fmt.Sprintf("%s %s of %s", asset, l.Spent[asset], l.Terms.Caps[asset]))
	}
	return strings.Join(sums, ", ")
}
