package settle

import (
	"errors"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/evm/internal/mpt"
	"github.com/chit/chit/evm/internal/wire"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
)

// CodeNoTrustedBlock is why a proof is unproven when it was checked without a trusted block hash.
const CodeNoTrustedBlock = "no_trusted_block"

const gatherHint = "do not rely on it; gather the proof again with chit tx prove"

var proofShape = []check.Member{
	{Name: "format", OneOf: []string{Format}},
	{Name: "transaction_hash", Form: check.Name},
	{Name: "evidence", Form: check.Object, Optional: true},
	{Name: "header", Form: check.Name},
	{Name: "index", Form: check.Count},
	{Name: "transaction_path", Form: check.Texts},
	{Name: "receipt_path", Form: check.Texts},
	{Name: "descendants", Form: check.Texts},
}

// isProof reports whether doc calls itself a settlement proof, of any version.
func isProof(doc canon.Doc) bool { return doc.Get("format").Is(Format) }

// ParseHash reads a block or transaction hash, with or without 0x, in either case.
func ParseHash(text string) (hash common.Hash, err error) {
	digits := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "0x")
	if hash.UnmarshalText([]byte("0x"+digits)) != nil {
		return common.Hash{}, errors.New("a hash is 0x and 64 hex digits")
	}
	return hash, nil
}

// checkProof verifies a settlement proof. The signer of its evidence is the signer
// of the whole, to whom the caller's keys and identities apply.
func checkProof(c *check.Run, doc canon.Doc) {
	if doc.Int("version") != Version {
		c.Fail(check.CodeUnrecognised, "check it with the release of chit that wrote it, or a later one",
			"its version is %.20q, and this program reads version %d", doc.Get("version"), Version)
		return
	}
	var p Proof
	if !c.Decode(doc, proofShape, &p) {
		return
	}
	header, err := wire.ParseHeader(p.Header)
	if err != nil {
		c.Fail("malformed", gatherHint, "header: %v", err)
		return
	}
	result, tx := p.receipt(c, header), p.transaction(c, header)
	if result == nil || tx == nil {
		return
	}
	describe(c, header, p.Index, tx)
	checkChain(c, tx)
	prepared := checkEvidence(c, p.Evidence, header, tx)
	if !c.Failed() {
		checkMovements(c, tx, result, prepared.Movements)
	}
	p.checkDepth(c, header, prepared.Confirmations)
	c.NotChecked("that the block you trust is final, and on the chain you mean")
}

// receipt follows the path to the receipt and judges its status.
func (p *Proof) receipt(c *check.Run, header *wire.Header) *wire.Receipt {
	raw, err := mpt.Follow(header.ReceiptsRoot, p.Index, p.ReceiptPath)
	if err != nil {
		c.Fail("receipt_not_in_block", gatherHint, "the receipt is not under the block's receipts root at index %d: %v", p.Index, err)
		return nil
	}
	result, err := wire.ParseReceipt(raw)
	switch {
	case err != nil:
		c.Fail("malformed", gatherHint, "receipt_path: %v", err)
	case len(result.Status) == 0:
		c.Fail("reverted", "treat it as not done: only its fee was paid", "transaction %d of block %d reverted", p.Index, header.Number)
	case string(result.Status) != "\x01":
		c.NotProved("status_unknown", "", "its receipt has no status, as none had before the Byzantium fork")
	}
	return result
}

func (p *Proof) transaction(c *check.Run, header *wire.Header) *wire.SignedTransaction {
	raw, err := mpt.Follow(header.TransactionsRoot, p.Index, p.TransactionPath)
	if err != nil {
		c.Fail("transaction_not_in_block", gatherHint,
			"the transaction is not under the block's transactions root at index %d: %v", p.Index, err)
		return nil
	}
	tx, err := wire.ParseTransaction(raw)
	switch {
	case errors.Is(err, errors.ErrUnsupported):
		c.Fail(check.CodeUnrecognised, "only transactions of types 0 to 4 can be proved", "the transaction is of type %#x", raw[0])
	case err != nil:
		c.Fail("malformed", gatherHint, "transaction_path: %v", err)
	case tx.Hash != p.TransactionHash:
		c.Fail("transaction_mismatch", gatherHint, "it names transaction %s, but proves %s", p.TransactionHash, tx.Hash)
	default:
		return tx
	}
	return nil
}

func describe(c *check.Run, header *wire.Header, index uint64, tx *wire.SignedTransaction) {
	c.Detail("transaction_hash", tx.Hash.Hex())
	c.Detail("block_number", header.Number)
	c.Detail("block_hash", header.Hash.Hex())
	c.Detail("from", tx.From.String())
	c.Detail("value", tx.Value.String())
	to := "a new contract"
	if tx.To != nil {
		to = tx.To.String()
		c.Detail("to", to)
	}
	c.Fact("transaction", "%s", tx.Hash)
	c.Fact("sent", "by %s to %s, with %s wei and %d bytes of data", tx.From, to, tx.Value, len(tx.Data))
	c.Fact("block", "%d, index %d, at %s", header.Number, index, check.Time(header.Millis()))
}

func checkChain(c *check.Run, tx *wire.SignedTransaction) {
	if tx.ChainID == 0 {
		c.NotProved("chain_unknown", "", "the transaction names no chain, so it could have run on any")
		return
	}
	c.Detail("chain_id", tx.ChainID)
	c.Fact("chain", "%d", tx.ChainID)
	if want := c.Trust.Chain; want != 0 && want != tx.ChainID {
		c.Fail("wrong_chain", "check that this is the proof you meant", "the transaction is for chain %d, not %d", tx.ChainID, want)
	}
}

// checkDepth counts confirmations up to the trusted block. Headers past it count for nothing.
func (p *Proof) checkDepth(c *check.Run, header *wire.Header, want uint64) {
	hashes, last := headerChain(c, header, p.Descendants)
	if last == nil {
		return
	}
	if c.Trust.BlockHash == "" {
		// The proof's own hash is kept out of the hint, so that nobody pastes it back.
		c.NotProved(CodeNoTrustedBlock, "look up that block's hash in a source you trust, and pass it with --block-hash",
			"anyone can make up headers, and nothing ties block %d to the real chain", last.Number)
		return
	}
	trusted, err := ParseHash(c.Trust.BlockHash)
	if err != nil {
		c.Fail("bad_block_hash", "pass the hash of a block, not its number", "--block-hash: %v", err)
		return
	}
	for i, hash := range hashes {
		if hash != trusted {
			continue
		}
		depth := uint64(i) + 1
		c.Detail("confirmations", depth)
		c.Fact("confirmations", "%d, up to block %d, which you trust", depth, header.Number+depth-1)
		if depth < want {
			c.NotProved("too_few_confirmations", "gather the proof again, and trust a later block",
				"it was prepared to need %d confirmations, and has %d up to the block you trust", want, depth)
		}
		return
	}
	c.NotProved("trusted_block_not_reached", "trust one of those blocks, or gather the proof again with chit tx prove --block-hash",
		"the block you trust is not among its blocks %d to %d: it is earlier, later or on another chain", header.Number, last.Number)
}

// headerChain gives the hashes of first and its descendants, and the last header, which is nil if they are no chain.
func headerChain(c *check.Run, first *wire.Header, descendants []hexutil.Bytes) ([]common.Hash, *wire.Header) {
	if len(descendants) > evm.MaxConfirmations {
		c.Fail("too_large", gatherHint, "it has %d later headers, and the limit is %d", len(descendants), evm.MaxConfirmations)
		return nil, nil
	}
	hashes, last := []common.Hash{first.Hash}, first
	for i, raw := range descendants {
		next, err := wire.ParseHeader(raw)
		if err != nil || !next.Follows(last) {
			c.Fail("header_chain_broken", gatherHint, "descendants[%d] is not the header of a child of block %d", i, last.Number)
			return nil, nil
		}
		hashes, last = append(hashes, next.Hash), next
	}
	return hashes, last
}
