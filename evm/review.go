package evm

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
)

// Action gives what the request does. For a route or an order it trusts the attestation, unchecked.
func (r *Request) Action() (Action, error) {
	c, err := r.call()
	return c.Action, err
}

// Pays gives whom the request pays or approves, and how much: of a token, or with none of the chain's coin.
// For a call that chit cannot decode it gives the contract, and the value sent to it.
func (r *Request) Pays() (payee Address, token *Address, amount Amount, err error) {
	t, err := r.Transaction()
	if err != nil {
		return payee, nil, amount, err
	}
	c, err := r.call()
	if c.Token == nil {
		c.Amount = t.Value
	}
	return cmp.Or(c.Party, t.To), c.Token, c.Amount, err
}

// call gives what the request does, taking its attestation's word unchecked for
// what the calldata does not say.
func (r *Request) call() (decodedCall, error) {
	s, err := r.subject()
	if err != nil {
		return decodedCall{}, err
	}
	var a attestation
	if r.Attestation != nil && canon.Value(r.Attestation).Decode(&a) == nil && a.bind(s) == nil {
		return a.complete(s.call), nil
	}
	return s.call, nil
}

// Review tells a person what the request would do, from the bytes that get
// signed. Token amounts are in the smallest unit: only the contract knows its decimals.
func (r *Request) Review() ([]string, error) {
	t, err := r.Transaction()
	if err != nil {
		return nil, err
	}
	c, err := r.call()
	if err != nil {
		return nil, err
	}
	lines := []string{c.describe(t), fmt.Sprintf("from %s on chain %d, nonce %d", t.From, t.ChainID, t.Nonce)}
	if len(t.Data) > 0 {
		lines = append(lines, fmt.Sprintf("by calling %s on %s with %s", selectorOf(t.Data), t.To, coins(t.Value)))
	}
	if c.Holder != nil {
		lines = append(lines, "out of the account of "+c.Holder.String())
	}
	if r.stated(t, decodeCall(t)) {
		for _, m := range r.Movements {
			lines = append(lines, m.review())
		}
	}
	var quote attestation
	if r.Slippage != nil && canon.Value(r.Slippage).Decode(&quote) == nil {
		lines = append(lines, fmt.Sprintf("quoted at %s units, with a minimum of %s", quote.QuoteOut, quote.MinOut))
	}
	lines = append(lines, fmt.Sprintf("for at most %d gas and %s in fees", t.Gas, coins(t.MaxFee.Times(t.Gas))))
	if r.ID != "" {
		lines = append(lines, fmt.Sprintf("as payment %+q", r.ID))
	}
	if r.Grant != "" {
		lines = append(lines, fmt.Sprintf("under grant %+q", r.Grant))
	}
	return append(lines, "to be signed before "+check.Time(r.ExpiresAt)), nil
}

func (c decodedCall) describe(t *Transaction) string {
	given := coins(t.Value)
	if c.Token != nil {
		given = fmt.Sprintf("%s units of token %s", c.Amount, c.Token)
	} else if c.Action == actionDeposit {
		given = c.Amount.String() + " units of the vault's asset"
	}
	switch c.Action {
	case actionTransfer:
		return fmt.Sprintf("pay %s to %s", given, c.Party)
	case actionApprove:
		if c.Flaw == unlimitedApproval {
			given = "any amount of token " + c.Token.String()
		}
		return fmt.Sprintf("let %s spend %s", c.Party, given)
	case actionSwap:
		return fmt.Sprintf("swap %s for at least %s units of token %s, paid to %s", given, c.MinOut, c.Output, c.Party)
	case actionDeposit:
		return fmt.Sprintf("deposit %s, for shares paid to %s", given, c.Party)
	case actionWithdraw:
		return fmt.Sprintf("take %s units or shares out of a vault, paid to %s", c.Amount, c.Party)
	case actionOrder:
		return fmt.Sprintf("place an order that chit cannot decode; its attester says that it takes %s and pays %s", given, c.Party)
	case actionRoute:
		return fmt.Sprintf("follow an attested route: %d bytes of calldata that chit cannot decode", len(t.Data))
	}
	return fmt.Sprintf("make a call with %d bytes of calldata that chit cannot decode", len(t.Data))
}

// coins formats wei, and the same in whole coins of 18 decimals.
func coins(wei Amount) string {
	if wei.IsZero() {
		return "0 wei"
	}
	digits := fmt.Sprintf("%019s", wei.String())
	point := len(digits) - 18
	whole := strings.TrimSuffix(digits[:point]+"."+strings.TrimRight(digits[point:], "0"), ".")
	return fmt.Sprintf("%s wei (%s of the chain's coin)", wei, whole)
}
