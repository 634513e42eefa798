package settle

import (
	"bytes"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/evm/internal/wire"
)

const (
	permitSelector  = "\xd5\x05\xac\xcf" // of EIP-2612
	permit2Selector = "\x87\x51\x7c\x45" // Permit2's approve
)

// allowance reads tx as a call that sets one, and reports whether the contract logged that it did.
func allowance(tx *wire.SignedTransaction, result *wire.Receipt) (allowed transfer, sets, logged bool) {
	calls := func(selector string, words int) bool {
		return tx.To != nil && len(tx.Data) == 4+32*words && string(tx.Data[:4]) == selector
	}
	word := func(i int) []byte { return tx.Data[4+32*i:][:32] }
	address := func(i int) evm.Address { return evm.Address(word(i)[12:]) }
	switch {
	case calls(permit2Selector, 4):
		allowed = transfer{address(0), tx.From, address(1), new(big.Int).SetBytes(word(2))}
		topics := []common.Hash{
			crypto.Keccak256Hash([]byte("Approval(address,address,address,uint160,uint48)")),
			common.BytesToHash(tx.From[:]), common.Hash(word(0)), common.Hash(word(1)),
		}
		return allowed, true, slices.ContainsFunc(result.Logs, func(log wire.Log) bool {
			return log.Address == *tx.To && slices.Equal(log.Topics, topics) && bytes.HasPrefix(log.Data, word(2))
		})
	case calls(permitSelector, 7):
		allowed, sets = transfer{*tx.To, address(0), address(1), new(big.Int).SetBytes(word(2))}, true
	default:
		allowed, sets = tokenCall(tx, approveSelector)
	}
	return allowed, sets, sets && slices.ContainsFunc(transfers(result, approvalTopic), allowed.equal)
}
