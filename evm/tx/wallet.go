package tx

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/evm/internal/strict"
	"github.com/chit/chit/internal/canon"
)

// ParseDraft reads a Draft. It refuses a member that it does not know, unless wallets write it to say that there is none.
func ParseDraft(text []byte) (*Draft, error) {
	text, err := tidy(text)
	if err != nil {
		return nil, err
	}
	d := new(Draft)
	if err := strict.Unmarshal(text, d); err != nil {
		return nil, err
	}
	if d.Gas != nil && d.GasLimit != nil && d.Gas.Cmp(*d.GasLimit) != 0 || d.Data != nil && d.Input != nil && !bytes.Equal(d.Data, d.Input) {
		return nil, errors.New("it states its gas or its calldata under two names, and they differ")
	}
	d.Gas, d.GasLimit = cmp.Or(d.Gas, d.GasLimit), nil
	if d.Input != nil {
		d.Data, d.Input = d.Input, nil
	}
	return d, nil
}

// tidy drops the members that say nothing, and gives the type as a number.
func tidy(text []byte) ([]byte, error) {
	var members map[string]jsontext.Value
	if err := strict.Unmarshal(text, &members); err != nil {
		return nil, err
	}
	for name, value := range members {
		_ = value.Compact() // it has just been parsed
		list := name == "accessList" || name == "authorizationList" || name == "blobVersionedHashes"
		switch {
		case value.Kind() == 'n', list && string(value) == "[]":
			delete(members, name)
		case list:
			return nil, fmt.Errorf("its %s is not empty, and chit signs no access lists, delegations or blobs", name)
		case name == "type" && canon.Value(value).Is("legacy"):
			members[name] = jsontext.Value("0")
		case name == "type" && canon.Value(value).Is("eip1559"):
			members[name] = jsontext.Value("2")
		}
	}
	return json.Marshal(members, json.Deterministic(true))
}

// Replacing gives the draft of a transaction that takes the place of t: the same but for its fees. They are
// those of now, a draft that a node has priced, or else an eighth above t's, since nodes ask for a tenth more.
func Replacing(t *evm.Transaction, now *Draft) *Draft {
	d := &Draft{
		ChainID: new(evm.NewAmount(t.ChainID)), From: &t.From, To: &t.To, Value: t.Value, Data: t.Data,
		Nonce: new(evm.NewAmount(t.Nonce)), Gas: new(evm.NewAmount(t.Gas)),
	}
	price := cmp.Or(now.MaxFee, now.GasPrice)
	if t.Legacy {
		d.GasPrice = raised(t.MaxFee, price)
		return d
	}
	d.MaxFee, d.Tip = raised(t.MaxFee, price), raised(t.Tip, now.Tip)
	return d
}

func raised(fee evm.Amount, least *evm.Amount) *evm.Amount {
	eighth := fee.BigInt()
	more, _ := evm.ParseAmount(eighth.Rsh(eighth, 3).String()) // it is smaller than an amount
	fee = fee.Add(more).Add(evm.NewAmount(1))
	if least != nil && least.Cmp(fee) > 0 {
		return least
	}
	return &fee
}
