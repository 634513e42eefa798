package evm_test

import (
	"github.com/chit/chit/evm"
	"github.com/chit/chit/evm/tx"
)

func init() {
	evm.ReadWalletTransaction = func(text []byte) (*evm.Transaction, error) {
		draft, err := tx.ParseDraft(text)
		if err != nil {
			return nil, err
		}
		return draft.Transaction()
	}
}
