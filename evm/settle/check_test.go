package settle_test

import (
	"bytes"
	"crypto/ecdsa"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/rlp"
	"github.com/go-json-experiment/json"
	"github.com/holiman/uint256"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/evm/internal/evmtest"
	"github.com/chit/chit/evm/internal/mpt"
	"github.com/chit/chit/evm/internal/wire"
	"github.com/chit/chit/evm/settle"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/must"
)

var (
	payer                    = account(1)
	sender                   = crypto.PubkeyToAddress(payer.PublicKey)
	payee, pool, usd, gold   = common.Address{1}, common.Address{2}, common.Address{3}, common.Address{4}
	chain                    = big.NewInt(1337)
	transferCall, swapCall   = erc20("\xa9\x05\x9c\xbb", payee, 100), []byte("swap")
	transferLog, approvalLog = "Transfer(address,address,uint256)", "Approval(address,address,uint256)"
)

func account(n byte) *ecdsa.PrivateKey {
	return must.Get(crypto.ToECDSA(bytes.Repeat([]byte{n}, 32)))
}

func at(a common.Address) *evm.Address { return new(evm.Address(a)) }

func word(n int64) []byte { return common.BigToHash(big.NewInt(n)).Bytes() }

func erc20(selector string, to common.Address, amount int64) []byte {
	return slices.Concat([]byte(selector), common.LeftPadBytes(to[:], 32), word(amount))
}

func logged(event string, token, from, to common.Address, amount int64) *types.Log {
	return &types.Log{Address: token, Data: word(amount), Topics: []common.Hash{
		crypto.Keccak256Hash([]byte(event)), common.BytesToHash(from[:]), common.BytesToHash(to[:]),
	}}
}

func moved(token, from, to common.Address, amount int64) *types.Log {
	return logged(transferLog, token, from, to, amount)
}

func send(key *ecdsa.PrivateKey, to common.Address, value int64, data []byte) *types.Transaction {
	return types.MustSignNewTx(key, types.LatestSignerForChainID(chain),
		&types.DynamicFeeTx{ChainID: chain, To: &to, Value: big.NewInt(value), Data: data})
}

// A proofCase is a proof and how it is checked.
type proofCase struct {
	settle.Proof
	check.Options
	prepared wire.Prepared
	hashes   []string // of its three blocks
	receipts [][]byte // of the first
}

// newCase puts tx in a block after another that succeeded, approves it, and trusts the last of three blocks.
func newCase(tx *types.Transaction, receipt *types.Receipt) *proofCase {
	s := &proofCase{prepared: evmtest.Prepared(tx)}
	s.Proof = settle.Proof{Format: settle.Format, Version: settle.Version, TransactionHash: tx.Hash(), Index: 1}
	s.Evidence = evmtest.Approval(s.prepared, nil)
	neighbour := &types.Receipt{Status: 1, CumulativeGasUsed: 1}
	s.receipts = [][]byte{must.Get(neighbour.MarshalBinary()), must.Get(receipt.MarshalBinary())}
	header := &types.Header{Number: big.NewInt(10), Time: 1000}
	transactions := [][]byte{must.Get(send(account(2), pool, 1, nil).MarshalBinary()), must.Get(tx.MarshalBinary())}
	header.TxHash, s.TransactionPath = mpt.Prove(transactions, 1)
	header.ReceiptHash, s.ReceiptPath = mpt.Prove(s.receipts, 1)
	var headers []hexutil.Bytes
	for range 3 {
		headers, s.hashes = append(headers, must.Get(rlp.EncodeToBytes(header))), append(s.hashes, header.Hash().Hex())
		header = &types.Header{Number: big.NewInt(header.Number.Int64() + 1), ParentHash: header.Hash()}
	}
	s.Header, s.Descendants, s.BlockHash = headers[0], headers[1:], s.hashes[2]
	return s
}

func payment() *proofCase { return newCase(send(payer, payee, 5, nil), &types.Receipt{Status: 1}) }

func verify(text []byte, options check.Options) check.Result {
	c := &check.Run{Trust: must.Get(check.NewTrust(options)), Explain: true}
	if doc, err := canon.Parse(text); err != nil {
		c.Fail("malformed", "", "%v", err)
	} else {
		check.TypeSettlementProof.Check(c, doc)
	}
	c.Conclude()
	return c.Result
}

// expect requires a status and the codes that go with it, as in "invalid reverted".
func (s *proofCase) expect(t *testing.T, want string) check.Result {
	t.Helper()
	result := verify(must.Get(json.Marshal(s.Proof)), s.Options)
	got := string(result.Status)
	for _, p := range slices.Concat(result.Errors, result.Unproven) {
		got += " " + p.Code
	}
	if got != want {
		t.Errorf("got %s, want %s: %v", got, want, result.Err())
	}
	return result
}

func TestOnlyATrustedBlockMakesAProofVerified(t *testing.T) {
	s := payment()
	for i, hash := range s.hashes {
		s.BlockHash = strings.ToUpper(hash)
		if got := s.expect(t, "verified").Details["confirmations"]; got != uint64(i+1) {
			t.Errorf("%v confirmations up to block %d", got, i)
		}
	}
	s.BlockHash = ""
	s.expect(t, "unproven no_trusted_block")
	s.BlockHash = "12"
	s.expect(t, "invalid bad_block_hash")

	// A made-up block in which a reverted payment succeeded.
	genuine := newCase(send(payer, payee, 5, nil), &types.Receipt{})
	genuine.expect(t, "invalid reverted")
	s.BlockHash = genuine.BlockHash
	s.expect(t, "unproven trusted_block_not_reached")
	s.Descendants = genuine.Descendants
	s.expect(t, "invalid header_chain_broken")

	// The success of its neighbour.
	_, genuine.ReceiptPath = mpt.Prove(genuine.receipts, 0)
	genuine.expect(t, "invalid receipt_not_in_block")
}

func TestAProofMustMatchItsSignedEvidence(t *testing.T) {
	approve := func(tx *types.Transaction) func(*proofCase) {
		return func(s *proofCase) { s.Evidence = evmtest.Approval(evmtest.Prepared(tx), nil) }
	}
	approval := func(name string, value any) func(*proofCase) {
		return func(s *proofCase) { s.Evidence = evmtest.Approval(s.prepared, map[string]any{name: value}) }
	}
	invocation := func(status string) func(*proofCase) {
		return func(s *proofCase) { s.Evidence = evmtest.Invocation(s.prepared, map[string]any{"status": status}) }
	}
	for name, c := range map[string]struct {
		change func(*proofCase)
		want   string
	}{
		"named signer":            {func(s *proofCase) { s.Signer = evmtest.Owner() }, "verified"},
		"other signer":            {func(s *proofCase) { s.Signer = "someone" }, "invalid wrong_signer"},
		"other key":               {func(s *proofCase) { s.Keys = []string{"58" + strings.Repeat("66", 31)} }, "invalid untrusted_key"},
		"none":                    {func(s *proofCase) { s.Evidence = nil }, "unproven no_evidence"},
		"none, but named":         {func(s *proofCase) { s.Evidence, s.Signer = nil, evmtest.Owner() }, "invalid wrong_signer"},
		"no record":               {func(s *proofCase) { s.Evidence.Record = []byte("null") }, "invalid evidence_invalid"},
		"other salt":              {func(s *proofCase) { s.Evidence.Salt = "00" }, "invalid evidence_invalid"},
		"other payee":             {approve(send(payer, pool, 5, nil)), "invalid not_as_prepared"},
		"other value":             {approve(send(payer, payee, 6, nil)), "invalid not_as_prepared"},
		"other calldata":          {approve(send(payer, payee, 5, swapCall)), "invalid not_as_prepared"},
		"other sender":            {approve(send(account(2), payee, 5, nil)), "invalid not_as_prepared"},
		"other tool":              {approval("tool_name", "search"), "invalid evidence_invalid"},
		"denial":                  {approval("verdict", "denied"), "invalid denied"},
		"claimed id":              {approval("motebit_id", "treasury"), "unproven id_unbound"},
		"afterthought":            {approval("resolved_at", 10_000_000), "unproven recorded_late"},
		"receipt":                 {invocation("completed"), "verified"},
		"failed call":             {invocation("failed"), "unproven call_failed"},
		"denied call":             {invocation("denied"), "invalid denied"},
		"receipt for an approval": {func(s *proofCase) { invocation("completed")(s); s.Verdict = "approved" }, "invalid verdict_mismatch"},
		"value swapped in": {func(s *proofCase) {
			value := s.Evidence.Value
			approve(send(payer, pool, 5, nil))(s)
			s.Evidence.Value = value
		}, "invalid evidence_invalid"},
		"denial rewritten": {func(s *proofCase) {
			approval("verdict", "denied")(s)
			s.Evidence.Record = bytes.Replace(s.Evidence.Record, []byte("denied"), []byte("approved"), 1)
		}, "invalid signature_invalid"},
		"deep enough": {func(s *proofCase) { s.prepared.Confirmations = 3; s.Evidence = evmtest.Approval(s.prepared, nil) }, "verified"},
		"too shallow": {func(s *proofCase) {
			s.prepared.Confirmations = 3
			s.Evidence, s.BlockHash = evmtest.Approval(s.prepared, nil), s.hashes[1]
		}, "unproven too_few_confirmations"},
		"other chain":   {func(s *proofCase) { s.Chain = 1 }, "invalid wrong_chain"},
		"other hash":    {func(s *proofCase) { s.TransactionHash[0]++ }, "invalid transaction_mismatch"},
		"other index":   {func(s *proofCase) { s.Index = 0 }, "invalid receipt_not_in_block transaction_not_in_block"},
		"later version": {func(s *proofCase) { s.Version++ }, "invalid unrecognised"},
		"too long":      {func(s *proofCase) { s.Descendants = make([]hexutil.Bytes, evm.MaxConfirmations+1) }, "invalid too_large"},
	} {
		t.Run(name, func(t *testing.T) {
			s := payment()
			c.change(s)
			s.expect(t, c.want)
		})
	}
}

func TestNoChangedDigitOfAProofIsVerified(t *testing.T) {
	s := payment()
	text := must.Get(json.Marshal(s.Proof))
	for i := 0; i < len(text); i += 3 {
		if text[i] >= '0' && text[i] <= '9' {
			changed := bytes.Clone(text)
			changed[i] ^= 1
			if verify(changed, s.Options).Status == check.Verified {
				t.Fatalf("verified with byte %d changed: %s", i, changed)
			}
		}
	}
}

func TestStatusOneIsNotEnoughWithoutTheExpectedMovements(t *testing.T) {
	type logs = []*types.Log
	system := common.HexToAddress("0xfffffffffffffffffffffffffffffffffffffffe")
	pays := evm.Movement{Token: evm.Address(usd), From: at(sender), Min: "0", Max: "100"}
	swap := []evm.Movement{pays, {Token: evm.Address(gold), To: at(sender), Min: "7"}}
	sale := []evm.Movement{pays, {To: at(sender), Min: "7"}}
	transfer, call := send(payer, usd, 0, transferCall), send(payer, pool, 0, swapCall)
	approve := send(payer, usd, 0, erc20("\x09\x5e\xa7\xb3", pool, 9))
	paid, in, out := moved(usd, sender, payee, 100), moved(usd, sender, pool, 100), moved(gold, pool, sender, 7)
	for name, c := range map[string]struct {
		tx       *types.Transaction
		expected []evm.Movement
		logs     logs
		want     string
	}{
		"transfer":          {transfer, nil, logs{paid}, "verified"},
		"returned false":    {transfer, nil, nil, "invalid movement_mismatch"},
		"nothing expected":  {transfer, []evm.Movement{}, nil, "invalid movement_mismatch"},
		"only a cap stated": {transfer, []evm.Movement{pays}, nil, "invalid movement_mismatch"},
		"fee kept":          {transfer, nil, logs{moved(usd, sender, payee, 99)}, "invalid movement_mismatch"},
		"fee foreseen": {transfer, []evm.Movement{pays, {Token: evm.Address(usd), To: at(payee), Min: "99"}},
			logs{moved(usd, sender, payee, 99), moved(usd, sender, pool, 1)}, "verified"},
		"imitation token":    {transfer, nil, logs{moved(gold, sender, payee, 100)}, "invalid movement_mismatch"},
		"taken back":         {transfer, nil, logs{paid, moved(usd, payee, sender, 100)}, "invalid movement_mismatch"},
		"more left":          {transfer, nil, logs{paid, in}, "invalid unexpected_movement"},
		"other token left":   {transfer, nil, logs{paid, moved(gold, sender, pool, 1)}, "unproven unexpected_movement"},
		"approve":            {approve, nil, logs{logged(approvalLog, usd, sender, pool, 9)}, "verified"},
		"silent approve":     {approve, nil, nil, "unproven allowance_unproven"},
		"swap":               {call, swap, logs{in, out}, "verified"},
		"swap with a refund": {call, swap, logs{in, in, moved(usd, pool, sender, 150), out}, "verified"},
		"short output":       {call, swap, logs{in, moved(gold, pool, sender, 6)}, "invalid movement_mismatch"},
		"output to oneself":  {call, swap, logs{in, moved(gold, sender, sender, 7)}, "invalid movement_mismatch"},
		"too much input":     {call, swap, logs{in, in, out}, "invalid movement_mismatch"},
		"unstated":           {call, nil, logs{in, out}, "unproven movements_unstated"},
		"unseen coin":        {call, sale, logs{in}, "unproven balance_unproven"},
		"logged coin":        {call, sale, logs{in, moved(system, pool, sender, 7)}, "verified"},
		"coin as value": {send(payer, pool, 5, swapCall), []evm.Movement{{From: at(sender), Min: "0", Max: "5"}, swap[1]},
			logs{out}, "verified"},
		"nobody's movement": {call, []evm.Movement{{Token: evm.Address(usd), Min: "1"}}, logs{in}, "invalid evidence_invalid"},
		"negative bound":    {call, []evm.Movement{{Token: evm.Address(usd), To: at(sender), Min: "-1"}}, nil, "invalid evidence_invalid"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newCase(c.tx, &types.Receipt{Type: 2, Status: 1, Logs: c.logs})
			s.prepared.Movements = c.expected
			s.Evidence = evmtest.Approval(s.prepared, nil)
			s.expect(t, c.want)
		})
	}
}

func TestOldReceiptsAndUnprotectedTransactionsStayUnproven(t *testing.T) {
	newCase(send(payer, payee, 5, nil), &types.Receipt{PostState: word(1)}).expect(t, "unproven status_unknown")
	unprotected := types.MustSignNewTx(payer, types.HomesteadSigner{}, &types.LegacyTx{To: &payee})
	newCase(unprotected, &types.Receipt{Status: 1}).expect(t, "unproven chain_unknown")
}

// FuzzParseTransaction holds the parser to go-ethereum's, on every type of transaction.
func FuzzParseTransaction(f *testing.F) {
	id, access := uint256.MustFromBig(chain), types.AccessList{{Address: usd, StorageKeys: []common.Hash{{1}}}}
	f.Add(must.Get(types.MustSignNewTx(payer, types.HomesteadSigner{}, &types.LegacyTx{Data: swapCall}).MarshalBinary()))
	for _, data := range []types.TxData{
		&types.LegacyTx{To: &payee, Value: big.NewInt(1)},
		&types.AccessListTx{ChainID: chain, To: &payee, Value: big.NewInt(2), AccessList: access},
		&types.DynamicFeeTx{ChainID: chain, Data: swapCall},
		&types.BlobTx{ChainID: id, To: payee, Value: uint256.NewInt(3), BlobHashes: []common.Hash{{1}}},
		&types.SetCodeTx{ChainID: id, To: payee, Data: swapCall, AuthList: []types.SetCodeAuthorization{{Address: pool}}},
	} {
		raw := must.Get(types.MustSignNewTx(payer, types.LatestSignerForChainID(chain), data).MarshalBinary())
		if _, err := wire.ParseTransaction(raw); err != nil {
			f.Fatalf("%T: %v", data, err)
		}
		f.Add(raw)
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		got, err := wire.ParseTransaction(raw)
		var want types.Transaction
		if err != nil || want.UnmarshalBinary(raw) != nil {
			return
		}
		var signer types.Signer = types.FrontierSigner{}
		if want.ChainId().Sign() > 0 {
			signer = types.LatestSignerForChainID(want.ChainId())
		}
		from, err := types.Sender(signer, &want)
		if err != nil {
			return
		}
		if got.From != evm.Address(from) || got.Hash != want.Hash() || crypto.Keccak256Hash(got.Unsigned) != signer.Hash(&want) ||
			got.ChainID != want.ChainId().Uint64() || (&wire.Prepared{Unsigned: got.Unsigned}).ChainID() != got.ChainID ||
			got.Value.Cmp(want.Value()) != 0 || !bytes.Equal(got.Data, want.Data()) ||
			(got.To == nil) != (want.To() == nil) || got.To != nil && *got.To != evm.Address(*want.To()) {
			t.Fatalf("%x was read as %+v", raw, got)
		}
	})
}

func FuzzCheck(f *testing.F) {
	f.Add(must.Get(json.Marshal(payment().Proof)))
	paid := &types.Receipt{Status: 1, Logs: []*types.Log{moved(usd, sender, payee, 100)}}
	f.Add(must.Get(json.Marshal(newCase(send(payer, usd, 0, transferCall), paid).Proof)))
	f.Fuzz(func(t *testing.T, text []byte) {
		if verify(text, check.Options{}).Status == check.Verified {
			t.Fatal("verified without a trusted block")
		}
	})
}
