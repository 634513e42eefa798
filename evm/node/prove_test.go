package node

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/rlp"
	"github.com/go-json-experiment/json"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/evm/internal/evmtest"
	"github.com/chit/chit/evm/internal/mpt"
	"github.com/chit/chit/evm/internal/wire"
	"github.com/chit/chit/evm/settle"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/vectors"
)

func serve(t *testing.T, handler http.HandlerFunc) *Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return must.Get(New(server.URL + "/v3/made-up-key"))
}

// A recording is a node that has one block.
type recording struct {
	block    object
	receipts []object
	singly   bool // it lacks eth_getBlockReceipts
	// intercept, if set, may answer a call itself.
	intercept func(w http.ResponseWriter, method string) (answered bool)
}

func block54(t *testing.T) *recording {
	return &recording{
		block:    vectors.Load[object](t, vectors.Outside(t, "evm/testchain/block-54.json")),
		receipts: vectors.Load[[]object](t, vectors.Outside(t, "evm/testchain/block-54-receipts.json")),
	}
}

func (n *recording) transaction(i int) object {
	return n.block["transactions"].([]any)[i].(map[string]any)
}

func (n *recording) prove(t *testing.T, r Request) (*settle.Proof, error) {
	r.Hash = common.HexToHash(n.transaction(3).text("hash"))
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		var call struct {
			Method string `json:"method"`
			Params []any  `json:"params"`
		}
		_ = json.UnmarshalRead(r.Body, &call)
		if n.intercept != nil && n.intercept(w, call.Method) {
			return
		}
		reply := object{"result": object{
			"eth_chainId": n.transaction(0)["chainId"], "eth_blockNumber": n.block["number"],
			"eth_getBlockByNumber": n.block, "eth_getBlockReceipts": n.receipts,
		}[call.Method]}
		for _, receipt := range n.receipts {
			if call.Method == "eth_getTransactionReceipt" && receipt["transactionHash"] == call.Params[0] {
				reply["result"] = receipt
			}
		}
		if n.singly && call.Method == "eth_getBlockReceipts" {
			reply = object{"error": Error{Code: -32601}}
		}
		_ = json.MarshalWrite(w, reply)
	}).Prove(t.Context(), r)
}

func verify(p *settle.Proof, trusted string) check.Result {
	c := &check.Run{Trust: &check.Trust{Options: check.Options{BlockHash: trusted}}}
	check.TypeSettlementProof.Check(c, must.Get(canon.Marshal(p)))
	c.Conclude()
	return c.Result
}

func TestBlock54ProvesATransaction(t *testing.T) {
	node := block54(t)
	var tx types.Transaction
	if err := tx.UnmarshalJSON(must.Get(json.Marshal(node.transaction(3)))); err != nil {
		t.Fatal(err)
	}
	prepared := evmtest.Prepared(&tx)
	prepared.Movements = []evm.Movement{}
	for _, node.singly = range []bool{false, true} {
		proof := must.Get(node.prove(t, Request{Evidence: evmtest.Approval(prepared, nil)}))
		result := verify(proof, node.block.text("hash"))
		if result.Err() != nil || !strings.EqualFold(result.Details["from"].(string), node.transaction(3).text("from")) {
			t.Errorf("%v; %v", result.Err(), result.Details)
		}
	}
}

func TestANodeThatLiesYieldsNoProof(t *testing.T) {
	for want, lie := range map[string]func(*recording){
		"receipts of block 54":      func(n *recording) { n.receipts[3]["status"] = "0x0" },
		"receipts of block 54: the": func(n *recording) { n.receipts = n.receipts[1:] },
		"transactions of block 54":  func(n *recording) { n.transaction(3)["value"] = "0x999" },
		"of type 0x55":              func(n *recording) { n.transaction(1)["type"] = "0x55" },
		"does not have the hash":    func(n *recording) { n.block["timestamp"] = "0x1" },
		"not hex":                   func(n *recording) { n.block["miner"] = 7 },
	} {
		node := block54(t)
		lie(node)
		if _, err := node.prove(t, Request{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := block54(t).prove(t, Request{Confirmations: 2}); !errors.Is(err, ErrPending) {
		t.Errorf("a second confirmation: %v", err)
	}
}

// The data has no transactions, so each proof fails for that; the receipts are judged all the same.
func TestMainnetReceiptsRootIsRebuiltWithItsThreeReverts(t *testing.T) {
	block := vectors.Load[object](t, vectors.Outside(t, "evm/mainnet-21925176/block.json"))
	receipts := vectors.Load[[]object](t, vectors.Outside(t, "evm/mainnet-21925176/receipts.json"))
	raw, header, err := block.header()
	if err != nil {
		t.Fatal(err)
	}
	var values [][]byte
	for _, receipt := range receipts {
		values = append(values, must.Get(receipt.receipt()))
	}
	var reverted []uint64
	for i := range uint64(len(values)) {
		root, path := mpt.Prove(values, i)
		if root != header.ReceiptsRoot {
			t.Fatalf("root %s, want %s", root, header.ReceiptsRoot)
		}
		proof := &settle.Proof{Format: settle.Format, Version: settle.Version, Header: raw, Index: i, ReceiptPath: path}
		result := verify(proof, header.Hash.Hex())
		if code := result.Errors[0].Code; code == "reverted" {
			reverted = append(reverted, i)
		} else if code != "transaction_not_in_block" {
			t.Fatalf("receipt %d: %v", i, result.Err())
		}
	}
	if !slices.Equal(reverted, []uint64{90, 91, 131}) {
		t.Errorf("reverted: %v", reverted)
	}
}

func TestEveryForksHeadersAndTransactionsAreRebuiltFromJSON(t *testing.T) {
	stream := rlp.NewStream(bytes.NewReader(vectors.Read(t, vectors.Outside(t, "evm/testchain/chain.rlp"))), 0)
	asObject := func(v json.Marshaler) (o object) {
		if err := json.Unmarshal(must.Get(v.MarshalJSON()), &o); err != nil {
			t.Fatal(err)
		}
		return o
	}
	kinds := map[byte]bool{}
	for {
		var block types.Block
		if err := stream.Decode(&block); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		if _, _, err := asObject(block.Header()).header(); err != nil {
			t.Errorf("block %d: %v", block.Number(), err)
		}
		for _, tx := range block.Transactions() {
			kinds[tx.Type()] = true
			if got := must.Get(wire.ParseTransaction(must.Get(asObject(tx).transaction()))); got.Hash != tx.Hash() {
				t.Errorf("%s was rebuilt as %s", tx.Hash(), got.Hash)
			}
		}
	}
	if len(kinds) != 5 {
		t.Errorf("only these types were seen: %v", kinds)
	}
}

func TestErrorsNameTheCauseButNotTheURLsKey(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		"HTTP 401": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) },
		"HTTP 307": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		},
		"not JSON-RPC": func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>") },
		`"no\n"`:       func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"error":{"message":"no\n"}}`) },
		"no such project": func(w http.ResponseWriter, r *http.Request) {
			_ = json.MarshalWrite(w, object{"error": object{"message": "no such project: " + r.RequestURI}})
		},
		"malformed HTTP": func(w http.ResponseWriter, r *http.Request) {
			if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
				_, _ = io.WriteString(conn, "POST "+r.RequestURI+" HTTP/1.1\r\n\r\n")
				conn.Close()
			}
		},
		"EOF": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		_, err := serve(t, handler).ChainID(t.Context())
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "made-up-key") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestARateLimitedCallIsTriedAgain(t *testing.T) {
	var calls atomic.Int32
	id, err := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		if calls.Add(1) == 1 {
			w.WriteHeader(http.StatusTooManyRequests)
		} else {
			_ = json.MarshalWrite(w, object{"result": hexutil.Uint64(5)})
		}
	}).ChainID(t.Context())
	if id != 5 || err != nil {
		t.Errorf("got %d, %v", id, err)
	}
}

func FuzzEncode(f *testing.F) {
	f.Add(`{"type":"0x4","nonce":"0x01","accessList":[{"address":"0x01","storageKeys":["0x02"]}],"logs":[{"topics":[]}]}`)
	f.Add(`{"type":"0x7e","isSystemTx":true,"depositReceiptVersion":"0x1","root":"0x01"}`)
	f.Fuzz(func(t *testing.T, text string) {
		var o object
		if json.Unmarshal([]byte(text), &o) != nil {
			return
		}
		_, _ = o.transaction()
		_, _ = o.receipt()
		if _, header, err := o.header(); err == nil && header.Hash != common.HexToHash(o.text("hash")) {
			t.Fatal("a header with another hash was accepted")
		}
	})
}
