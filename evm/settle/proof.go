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

	"github.com/chit/chit/internal/canon"
)

const (
	// Format and Version name the proof file.
	Format  = "chit-settlement-proof"
	Version = 1
	// Tool is the tool_name of a record that can be [Evidence].
	Tool = "evm_transaction"
	// MaxDescendants keeps a proof within the size limit of one artifact.
	MaxDescendants = 8192
)

// A Proof is the proof file. Headers and trie nodes are RLP.
type Proof struct {
	Format          string          `json:"format"`
	Version         int             `json:"version"`
	TransactionHash common.Hash     `json:"transaction_hash"`
	Evidence        *Evidence       `json:"evidence,omitzero"`
	Header          hexutil.Bytes   `json:"header"`
	Index           uint64          `json:"index"`
	TransactionPath []hexutil.Bytes `json:"transaction_path"`
	ReceiptPath     []hexutil.Bytes `json:"receipt_path"`
	// Descendants are the headers after Header, oldest first.
	Descendants []hexutil.Bytes `json:"descendants"`
}

// Evidence is a signed statement of what was prepared.
type Evidence struct {
	// Record is an approval decision or a tool-invocation receipt for [Tool]. Its
	// args_hash is SHA-256 of the canonical JSON of {"salt": Salt, "value": Value}.
	Record canon.Value `json:"record"`
	Salt   string      `json:"salt"`
	// Value is the call's arguments as JSON text: an object that has the
	// members of a [Prepared], and may have others.
	Value string `json:"value"`
}

// Prepared is one exact transaction and what it should do.
type Prepared struct {
	From common.Address `json:"from"`
	// Unsigned is the bytes whose Keccak-256 hash the sender signs. They hold the chain id.
	Unsigned hexutil.Bytes `json:"unsigned"`
	// Movements may be left out for a plain payment and for an ERC-20 transfer or
	// approve call, which speak for themselves. For any other call, nil leaves
	// the outcome unproven and an empty list says that no token should move.
	Movements []Movement `json:"movements,omitzero"`
	// Confirmations is the least depth that counts as final. The transaction's own block is one.
	Confirmations uint64 `json:"confirmations,omitzero"`
}

// A Movement bounds how much of one asset changes hands. With From and To it is
// the net amount between them; with one of them, that account's net loss or gain.
type Movement struct {
	Token common.Address  `json:"token"` // zero for the chain's own coin
	From  *common.Address `json:"from,omitzero"`
	To    *common.Address `json:"to,omitzero"`
	// Min and Max are decimal, in the asset's smallest unit. An empty Max sets no limit.
	Min string `json:"min"`
	Max string `json:"max,omitzero"`
}
