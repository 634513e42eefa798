// Package settle checks, offline, that an EVM transaction took effect as it was
// prepared and approved.
//
// A [Proof] holds a block header, the Merkle-Patricia paths from its two roots
// to the transaction and the receipt at one index, the headers that follow it,
// and a signed record of what was prepared. All of it hangs on one block hash
// that the checker must get elsewhere: headers cost nothing to make, and this
// package does not follow a chain's consensus.
//
// Token movements are read from ERC-20 Transfer logs, which are the token
// contract's own word. Nothing is shown about another chain, such as the far
// side of a bridge.
package settle

import (
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/evm/internal/wire"
)

const (
	// Format and Version name the proof file.
	Format  = "chit-settlement-proof"
	Version = 1
)

// A Proof is the proof file. Headers and trie nodes are RLP.
type Proof struct {
	Format          string          `json:"format"`
	Version         int             `json:"version"`
	TransactionHash common.Hash     `json:"transaction_hash"`
	Evidence        *evm.Evidence   `json:"evidence,omitzero"`
	Header          hexutil.Bytes   `json:"header"`
	Index           uint64          `json:"index"`
	TransactionPath []hexutil.Bytes `json:"transaction_path"`
	ReceiptPath     []hexutil.Bytes `json:"receipt_path"`
	// Descendants are the headers after Header, oldest first.
	Descendants []hexutil.Bytes `json:"descendants"`
}

// Blocks gives the numbers of the transaction's block and of the last block in the proof. It verifies nothing.
func (p *Proof) Blocks() (first, last uint64, err error) {
	header, err := wire.ParseHeader(p.Header)
	if err != nil {
		return 0, 0, err
	}
	return header.Number, header.Number + uint64(len(p.Descendants)), nil
}
