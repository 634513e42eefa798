package node

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/big"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/rlp"
	"github.com/ethereum/go-ethereum/trie"
	"github.com/go-json-experiment/json"

	"github.com/chit/chit/evm/internal/evmtest"
	"github.com/chit/chit/internal/must"
)

// encoded is a list of values as a block's trie holds them.
type encoded [][]byte

func (e encoded) Len() int                           { return len(e) }
func (e encoded) EncodeIndex(i int, w *bytes.Buffer) { w.Write(e[i]) }

func typed(kind byte, fields ...any) []byte {
	return append([]byte{kind}, must.Get(rlp.EncodeToBytes(fields))...)
}

// blockWith makes a node whose block has four payments, and then a transaction of a rollup's own.
// The roots are go-ethereum's, over bytes that the caller has encoded by the rollup's specification.
func blockWith(foreign object, raw []byte, receiptTail ...any) (n *recording, payment *types.Transaction, rawReceipts []hexutil.Bytes) {
	asObject := func(v json.Marshaler) (o map[string]any) {
		must.Get(0, json.Unmarshal(must.Get(v.MarshalJSON()), &o))
		return o
	}
	key := must.Get(crypto.ToECDSA(bytes.Repeat([]byte{1}, 32)))
	var list []any
	var transactions, receipts encoded
	for nonce := range uint64(4) {
		payment = types.MustSignNewTx(key, types.LatestSignerForChainID(big.NewInt(10)),
			&types.DynamicFeeTx{ChainID: big.NewInt(10), Nonce: nonce, To: &common.Address{1}, Value: big.NewInt(5)})
		list, transactions = append(list, asObject(payment)), append(transactions, must.Get(payment.MarshalBinary()))
	}
	foreign["hash"] = crypto.Keccak256Hash(raw).Hex()
	list, transactions = append(list, map[string]any(foreign)), append(transactions, raw)
	n = new(recording)
	for i, tx := range transactions {
		fields := []any{uint(1), uint(7), types.Bloom{}, []any{}}
		if i == 4 {
			fields = append(fields, receiptTail...)
		}
		receipts = append(receipts, typed(tx[0], fields...))
		rawReceipts = append(rawReceipts, receipts[i])
		n.receipts = append(n.receipts, object{
			"type": hexutil.EncodeUint64(uint64(tx[0])), "status": "0x1", "cumulativeGasUsed": "0x7", "logs": []any{},
			"logsBloom": hexutil.Encode(types.Bloom{}.Bytes()), "blockNumber": "0x9", "transactionHash": crypto.Keccak256Hash(tx).Hex(),
		})
	}
	n.block = asObject(&types.Header{
		Number: big.NewInt(9), Difficulty: new(big.Int),
		TxHash: types.DeriveSha(transactions, trie.NewStackTrie(nil)), ReceiptHash: types.DeriveSha(receipts, trie.NewStackTrie(nil)),
	})
	n.block["transactions"] = list
	return n, payment, rawReceipts
}

func postExecBlock() (*recording, *types.Transaction) {
	raw := typed(0x7d, uint(1), uint(9), []any{[]any{uint(3), uint(2500)}})
	n, payment, _ := blockWith(object{"type": "0x7d", "gas": "0x0", "value": "0x0", "input": hexutil.Encode(raw[1:])}, raw)
	return n, payment
}

func (n *recording) mustProve(t *testing.T, payment *types.Transaction, wait time.Duration) {
	t.Helper()
	proof, err := n.prove(t, Request{Evidence: evmtest.Approval(evmtest.Prepared(payment), nil), Wait: wait})
	must.Do(t, err)
	result := verify(proof, n.block.text("hash"))
	must.Do(t, result.Err())
}

func TestARollupsOwnTransactionsBlockNoProof(t *testing.T) {
	n, payment := postExecBlock()
	n.mustProve(t, payment, 0)
	internal := typed(0x6a, uint(42161), []byte("\x6b\xf6\xa4\x2d"))
	n, payment, _ = blockWith(object{"type": "0x6a", "chainId": "0xa4b1", "input": "0x6bf6a42d"}, internal)
	n.mustProve(t, payment, 0)

	raw := typed(0x55, "of a later fork")
	n, payment, receipts := blockWith(object{"type": "0x55"}, raw, "with more in its receipt")
	_, err := n.prove(t, Request{})
	must.Fail(t, err, "of type 0x55")
	for _, method := range []string{"eth_getRawTransactionByBlockHashAndIndex", "eth_getRawTransactionByHash", "debug_getRawTransaction"} {
		n.intercept = func(w http.ResponseWriter, called string) bool {
			result, has := object{method: hexutil.Bytes(raw), "debug_getRawReceipts": receipts}[called]
			return has && json.MarshalWrite(w, object{"result": result}) == nil
		}
		n.mustProve(t, payment, 0)
	}
	raw = typed(0x55, "a lie")
	_, err = n.prove(t, Request{})
	must.Fail(t, err, "do not give the root")
}

func refusal(code int) string { return fmt.Sprintf(`{"error":{"code":%d,"message":"no"}}`, code) }

func TestReceiptsAreFetchedSinglyHoweverTheNodeDeclines(t *testing.T) {
	for body, status := range map[string]int{
		refusal(-32601): 400, refusal(-32004): 200, refusal(-32602): 200, `{"result":null}`: 200, `{"result":[]}`: 200, "Forbidden": 403,
	} {
		n, payment := postExecBlock()
		n.intercept = func(w http.ResponseWriter, method string) bool {
			if method == "eth_getBlockReceipts" {
				w.WriteHeader(status)
				_, _ = io.WriteString(w, body)
			}
			return method == "eth_getBlockReceipts"
		}
		n.mustProve(t, payment, 0)
	}
}

func TestWaitingOutlastsANodesTroubles(t *testing.T) {
	for _, c := range []struct {
		method, body  string
		status, times int
		pending       bool
	}{
		{"eth_chainId", refusal(-32005), 200, 2, false},
		{"eth_getBlockReceipts", "", 503, maxRetries + 2, false},
		{"eth_blockNumber", refusal(-32000), 429, 2, false},
		{"eth_getBlockByNumber", `{"result":null}`, 200, 2, true},
		{"eth_getTransactionReceipt", `{"result":{"blockNumber":null}}`, 200, 2, true},
	} {
		t.Run(c.method, func(t *testing.T) {
			t.Parallel()
			n, payment := postExecBlock()
			var calls atomic.Int32
			n.intercept = func(w http.ResponseWriter, method string) bool {
				troubled := method == c.method && int(calls.Add(1)) <= c.times
				if troubled {
					w.WriteHeader(c.status)
					_, _ = io.WriteString(w, c.body)
				}
				return troubled
			}
			if c.pending {
				if _, err := n.prove(t, Request{}); !errors.Is(err, ErrPending) {
					t.Errorf("without waiting: %v", err)
				}
			}
			n.mustProve(t, payment, time.Minute)
		})
	}
}

func TestRetryAfterIsHeeded(t *testing.T) {
	calls := 0
	_, err := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		calls++
		w.Header().Set("Retry-After", "120")
		w.WriteHeader(http.StatusTooManyRequests)
	}).ChainID(t.Context())
	if calls != 1 || pause(err, pollInterval) != 2*time.Minute {
		t.Errorf("%d calls, then a pause of %s", calls, pause(err, pollInterval))
	}
}
