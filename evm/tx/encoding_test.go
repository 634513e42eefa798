package tx

import (
	"bytes"
	"fmt"
	"math/big"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/rlp"
	"github.com/go-json-experiment/json"
	"pgregory.net/rapid"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/vectors"
)

// theirs is the same transaction in go-ethereum.
func theirs(t *evm.Transaction) (*types.Transaction, types.Signer) {
	chain, to := new(big.Int).SetUint64(t.ChainID), common.Address(t.To)
	signer := types.LatestSignerForChainID(chain)
	if t.Legacy {
		return types.NewTransaction(t.Nonce, to, t.Value.BigInt(), t.Gas, t.MaxFee.BigInt(), t.Data), signer
	}
	return types.NewTx(&types.DynamicFeeTx{
		ChainID: chain, Nonce: t.Nonce, To: &to, Value: t.Value.BigInt(), Data: t.Data,
		Gas: t.Gas, GasFeeCap: t.MaxFee.BigInt(), GasTipCap: t.Tip.BigInt(),
	}), signer
}

// decodesExactly reports whether bytes decode, and fails if go-ethereum would sign others for what they were read as.
func decodesExactly(t rapid.TB, unsigned []byte) bool {
	decoded, err := (&evm.Request{Unsigned: unsigned}).Transaction()
	if err != nil {
		return false
	}
	want, signer := theirs(decoded)
	if signer.Hash(want) != crypto.Keccak256Hash(unsigned) {
		t.Fatalf("%x was read as %+v", unsigned, decoded)
	}
	return true
}

func drawTransaction(t *rapid.T) *evm.Transaction {
	amount := func(name string, maxBytes int) evm.Amount {
		return must.Get(evm.ParseAmount(fmt.Sprintf("0x0%x", rapid.SliceOfN(rapid.Byte(), 0, maxBytes).Draw(t, name))))
	}
	size := rapid.SampledFrom([]int{0, 1, 2, 20, 55, 56, 255, 256, 65535, 65536}).Draw(t, "size")
	drawn := &evm.Transaction{
		ChainID: rapid.Uint64Range(1, canon.MaxInt).Draw(t, "chain"),
		To:      evm.Address(rapid.SliceOfN(rapid.Byte(), 20, 20).Draw(t, "to")),
		Nonce:   rapid.Uint64().Draw(t, "nonce"),
		Value:   amount("value", 32),
		Data:    bytes.Repeat([]byte{rapid.Byte().Draw(t, "data")}, size),
		Gas:     rapid.Uint64Range(1, canon.MaxInt).Draw(t, "gas"),
		Legacy:  rapid.Bool().Draw(t, "legacy"),
	}
	if !drawn.Legacy {
		drawn.Tip = amount("tip", 31)
	}
	drawn.MaxFee = amount("fee", 31).Add(drawn.Tip).Add(evm.NewAmount(1))
	return drawn
}

func TestTransactionsAndAddressesAreWrittenAsGoEthereumWritesThem(t *testing.T) {
	key := must.Get(crypto.ToECDSA(bytes.Repeat([]byte{1}, 32)))
	vectors.Property(t, func(t *rapid.T) {
		ours := drawTransaction(t)
		if ours.To.String() != common.Address(ours.To).Hex() {
			t.Fatalf("the checksum of %s is wrong", ours.To)
		}
		unsigned := ours.Unsigned()
		if !decodesExactly(t, unsigned) {
			t.Fatalf("%x does not decode", unsigned)
		}
		want, signer := theirs(ours)
		signed := must.Get(must.Get(types.SignTx(want, signer, key)).MarshalBinary())
		if !bytes.Equal(ours.Signed([65]byte(must.Get(crypto.Sign(crypto.Keccak256(unsigned), key)))), signed) {
			t.Fatalf("the signed form of %x differs", unsigned)
		}
		if decodesExactly(t, signed) || decodesExactly(t, append(bytes.Clone(unsigned), 0)) {
			t.Fatal("a signed transaction, or one with a byte added, passes as unsigned")
		}
		for i := range min(len(unsigned), 128) {
			if decodesExactly(t, unsigned[:i]) {
				t.Fatalf("its first %d bytes decode", i)
			}
		}
		for range 16 {
			changed := bytes.Clone(unsigned)
			changed[rapid.IntRange(0, min(len(changed)-1, 128)).Draw(t, "at")] = rapid.Byte().Draw(t, "byte")
			decodesExactly(t, changed)
		}
	})
}

func TestOnlyCanonicalRLPDecodes(t *testing.T) {
	to := bytes.Repeat([]byte{7}, 20)
	decodes := func(at int, item any) bool {
		items := []any{uint(1), uint(5), uint(1), uint(2), uint(21_000), to, uint(9), []byte{}, []any{}}
		items[at] = item
		return decodesExactly(t, append([]byte{2}, must.Get(rlp.EncodeToBytes(items))...))
	}
	if !decodes(1, uint(6)) {
		t.Fatal("the plain form does not decode")
	}
	for name, c := range map[string]struct {
		at   int
		item any
	}{
		"a leading zero":       {1, []byte{0, 5}},
		"a prefixed byte":      {1, rlp.RawValue{0x81, 5}},
		"a nonce of 9 bytes":   {1, []byte{1, 0, 0, 0, 0, 0, 0, 0, 5}},
		"no destination":       {5, []byte{}},
		"a long destination":   {5, append(bytes.Clone(to), 7)},
		"a list as the value":  {6, []uint{9}},
		"a long-form length":   {7, rlp.RawValue{0xb8, 2, 1, 1}},
		"an access list":       {8, []any{[]any{to, []any{}}}},
		"a string as the list": {8, []byte{}},
	} {
		if decodes(c.at, c.item) {
			t.Errorf("%s decodes", name)
		}
	}
}

func FuzzParse(f *testing.F) {
	account := evm.Address{1}
	f.Add(fmt.Appendf(nil, `{"chainId":"0x1","from":%q,"to":%[1]q,"nonce":0,"gas":21000,"gasPrice":"7"}`, account))
	payment := &evm.Transaction{ChainID: 1, Gas: 1, MaxFee: evm.NewAmount(1)}
	f.Add(payment.Unsigned())
	f.Add(must.Get(json.Marshal(must.Get(Prepare(evm.NewRequest(payment, 1))))))
	f.Fuzz(func(t *testing.T, text []byte) {
		decodesExactly(t, text)
		_, draft, _ := Parse(text)
		if draft == nil {
			return
		}
		if complete, err := draft.Transaction(); err == nil && !decodesExactly(t, complete.Unsigned()) {
			t.Fatal("a draft's transaction does not decode")
		}
	})
}
