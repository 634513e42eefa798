package evm

import (
	"errors"
	"fmt"
	"slices"

	"github.com/chit/chit/identity"
)

// maxSlippage is the most slippage, in basis points, that any policy or quote may allow.
const maxSlippage = 100

// A Policy is the `evm` part of the sealed policy. Whatever it does not list
// is refused, and a cap that it does not state is 0.
type Policy struct {
	Chains []ChainPolicy `json:"chains"`
	// Attesters may sign quotes, and route, vault and order attestations.
	Attesters []identity.Key `json:"attesters,omitzero"`
	// Unattended lets a key in Triggers stand in for the owner's confirmation, under a grant.
	Unattended bool           `json:"unattended,omitzero"`
	Triggers   []identity.Key `json:"triggers,omitzero"`
	Fee        *FeePolicy     `json:"integrator_fee,omitzero"`
}

// A ChainPolicy holds the guards for one chain id.
type ChainPolicy struct {
	ID           uint64     `json:"id"`
	Destinations []Address  `json:"destinations,omitzero"`
	Selectors    []Selector `json:"selectors,omitzero"`
	Spenders     []Address  `json:"spenders,omitzero"`
	Recipients   []Address  `json:"recipients,omitzero"`
	Value        Cap        `json:"value,omitzero"`
	Gas          Cap        `json:"gas,omitzero"`
	Fees         Cap        `json:"fees,omitzero"`
	Tokens       []Token    `json:"tokens,omitzero"`
	// RollupFee is added to each transaction's fee, for what a rollup charges outside the gas limit.
	RollupFee   *Amount `json:"rollup_fee,omitempty"`
	MaxSlippage uint64  `json:"max_slippage_bps,omitzero"`
	// Confirmations is the depth at which a proof of settlement counts as final.
	Confirmations uint64 `json:"confirmations,omitzero"`
}

// A Cap limits one transaction, and the sum over any 24 hours.
type Cap struct {
	PerTx  Amount `json:"per_tx"`
	PerDay Amount `json:"per_day"`
}

// A Token is an ERC-20 token that may be spent up to its caps, or received in a swap.
type Token struct {
	Address Address `json:"address"`
	PerTx   Amount  `json:"per_tx"`
	PerDay  Amount  `json:"per_day"`
}

// Chain finds the guards for a chain id, or nil. A nil Policy has none.
func (p *Policy) Chain(id uint64) *ChainPolicy {
	if p != nil {
		for i := range p.Chains {
			if p.Chains[i].ID == id {
				return &p.Chains[i]
			}
		}
	}
	return nil
}

// Validate refuses a policy that could not mean what its writer wanted.
func (p *Policy) Validate() error {
	switch {
	case p == nil:
		return nil
	case p.Unattended && len(p.Triggers) == 0:
		return errors.New("evm: unattended needs at least one key in triggers")
	}
	for i := range p.Chains {
		chain := &p.Chains[i]
		if p.Chain(chain.ID) != chain {
			return fmt.Errorf("evm: chain %d is listed twice", chain.ID)
		}
		if err := chain.validate(); err != nil {
			return fmt.Errorf("evm: chain %d: %w", chain.ID, err)
		}
	}
	return nil
}

// CheckAgentKeys refuses a policy in which any key of the agent could attest the agent's own transactions.
func (p *Policy) CheckAgentKeys(agent []identity.Window) error {
	for _, w := range agent {
		if p != nil && (slices.Contains(p.Attesters, w.Key) || slices.Contains(p.Triggers, w.Key)) {
			return errors.New("evm: the agent's own key cannot be an attester or a trigger; use the key of another home")
		}
	}
	return nil
}

func (c *ChainPolicy) validate() error {
	switch {
	case c.ID == 0:
		return errors.New("it needs an id")
	case c.MaxSlippage > maxSlippage:
		return fmt.Errorf("max_slippage_bps cannot be above %d", maxSlippage)
	case c.RollupFee == nil && isRollup(c.ID):
		return errors.New("it is a rollup, which can charge outside the gas limit: " +
			"set rollup_fee to the most wei that you expect of that for one transaction")
	}
	for i, token := range c.Tokens {
		if c.token(token.Address) != i+1 {
			return fmt.Errorf("token %s is listed twice", token.Address)
		}
	}
	return nil
}

// isRollup knows Optimism, Base and Zora, and their test networks. The list cannot grow, since
// sealed policies must go on opening; the signer asks any OP Stack chain for its fee.
func isRollup(chain uint64) bool {
	return slices.Contains([]uint64{10, 8453, 7777777, 11155420, 84532, 999999999}, chain)
}

// position is an item's position in a list, from 1, or 0 if it is not there.
func position[T comparable](list []T, item T) int { return slices.Index(list, item) + 1 }

// listed reports whether a position, which may come from a log, is in a list.
func listed[T any](list []T, at int) bool { return at >= 1 && at <= len(list) }

func (c *ChainPolicy) token(address Address) int {
	return slices.IndexFunc(c.Tokens, func(t Token) bool { return t.Address == address }) + 1
}
