package evm

import (
	"errors"
	"fmt"
	"slices"

	"github.com/chit/chit/evm/internal/strict"
)

// LimitsSchema names a [Limits] document in a grant's subject binding.
const LimitsSchema = "chit.evm-terms.v1"

// Limits, which the command line and the log call terms, say what a grant lets
// the agent do on one chain, within the policy's guards.
type Limits struct {
	Schema  string   `json:"schema"`
	ChainID uint64   `json:"chain"`
	Actions []Action `json:"actions"`
	// Destinations must hold the contract that is called, and any recipient or spender but the sender.
	Destinations []Address `json:"destinations"`
	// Caps limit the sums over the grant's life. An asset is "value", "fees" or a
	// token's lower-case address, and one that is left out cannot be spent.
	Caps map[string]Amount `json:"caps"`
}

// ParseLimits reads and validates a limits document.
func ParseLimits(text []byte) (*Limits, error) {
	t := new(Limits)
	if err := strict.Unmarshal(text, t); err != nil {
		return nil, err
	}
	return t, t.Validate()
}

// Cover says why the limits could not allow a request, even as the only one under them, or gives nil.
func (t *Limits) Cover(r *Request) error {
	tx, err := r.Transaction()
	if err != nil {
		return err
	}
	c, err := r.call()
	switch {
	case err != nil:
		return err
	case c.Flaw != "":
		return errors.New(c.Flaw.Explain())
	case tx.ChainID != t.ChainID || !slices.Contains(t.Actions, c.Action) || !t.list(tx, c):
		return errors.New(outsideGrant.Explain())
	case tx.Value.Cmp(t.Caps[valueAsset]) > 0, tx.MaxFee.Times(tx.Gas).Cmp(t.Caps[feesAsset]) > 0,
		c.Token != nil && c.Amount.Cmp(t.Caps[c.Token.lower()]) > 0:
		return errors.New(overGrantCap.Explain())
	}
	return nil
}

// list reports whether the limits name a call's destination and its party.
func (t *Limits) list(tx *Transaction, c decodedCall) bool {
	partyAllowed := c.Action == actionRoute || c.Party == tx.From || slices.Contains(t.Destinations, c.Party)
	return partyAllowed && slices.Contains(t.Destinations, tx.To)
}

// Validate refuses limits that are of another version, or could allow nothing.
func (t *Limits) Validate() error {
	switch {
	case t.Schema != LimitsSchema:
		return fmt.Errorf("the terms' schema is %.40q, not %s", t.Schema, LimitsSchema)
	case t.ChainID == 0 || len(t.Actions) == 0 || len(t.Destinations) == 0:
		return errors.New("the terms need a chain, an action and a destination")
	case t.Caps[feesAsset].IsZero():
		return errors.New("the terms need a cap on fees, which every transaction pays")
	}
	for _, action := range t.Actions {
		if !slices.Contains(actions(), action) {
			return fmt.Errorf("%.40q is not an action; they are %s", action, actions())
		}
	}
	for asset := range t.Caps {
		if token, err := ParseAddress(asset); asset != valueAsset && asset != feesAsset && (err != nil || asset != token.lower()) {
			return fmt.Errorf("%.42q is not an asset: write value, fees, or a token's address in lower case", asset)
		}
	}
	return nil
}
