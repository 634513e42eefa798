package settle_test

import (
	"bytes"
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/eth/ethconfig"
	"github.com/ethereum/go-ethereum/ethclient/simulated"
	"github.com/ethereum/go-ethereum/node"
	"github.com/ethereum/go-ethereum/p2p"
	"github.com/go-json-experiment/json"

	"github.com/chit/chit/evm/internal/evmtest"
	"github.com/chit/chit/evm/internal/wire"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
)

var (
	token, silent, reverter = common.Address{0xbb}, common.Address{0xcc}, common.Address{0xdd}

	transfer = slices.Concat([]byte{0xa9, 0x05, 0x9c, 0xbb}, common.LeftPadBytes(payee[:], 32), common.LeftPadBytes([]byte{250}, 32))
	secret   = bytes.Repeat([]byte{1}, 32)
)

type simulatedNode struct {
	*simulated.Backend
	t        *testing.T
	url, dir string
	nonce    uint64
}

func start(t *testing.T) *simulatedNode {
	port := must.Port(t).Port
	topic := crypto.Keccak256Hash([]byte("Transfer(address,address,uint256)"))
	backend := simulated.NewBackend(types.GenesisAlloc{
		crypto.PubkeyToAddress(must.Get(crypto.ToECDSA(secret)).PublicKey): {Balance: big.NewInt(1e18)},
		// It logs Transfer(caller, first argument, second argument).
		token:    {Code: common.FromHex(fmt.Sprintf("6024355f52600435337f%x60205fa3", topic))},
		silent:   {Code: common.FromHex("60205ff3")}, // returns false
		reverter: {Code: common.FromHex("5f5ffd")},
	}, func(n *node.Config, _ *ethconfig.Config) {
		n.P2P = p2p.Config{NoDiscovery: true, NoDial: true}
		n.HTTPHost, n.HTTPPort, n.HTTPModules = "127.0.0.1", port, []string{"eth"}
	})
	t.Cleanup(func() { backend.Close() })
	return &simulatedNode{Backend: backend, t: t, url: fmt.Sprintf("http://127.0.0.1:%d", port), dir: t.TempDir()}
}

func sign(id int64, nonce uint64, to common.Address, value int64, data []byte) *types.Transaction {
	return types.MustSignNewTx(must.Get(crypto.ToECDSA(secret)), types.LatestSignerForChainID(big.NewInt(id)), &types.DynamicFeeTx{
		Nonce: nonce, To: &to, Value: big.NewInt(value), Data: data, Gas: 500_000, GasTipCap: big.NewInt(1e9), GasFeeCap: big.NewInt(1e10),
	})
}

func (c *simulatedNode) send(to common.Address, value int64, data []byte) *types.Transaction {
	tx := sign(1337, c.nonce, to, value, data)
	c.nonce++
	if err := c.Client().SendTransaction(c.t.Context(), tx); err != nil {
		c.t.Fatal(err)
	}
	return tx
}

func (c *simulatedNode) file(name string, content []byte) string {
	path := filepath.Join(c.dir, name)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		c.t.Fatal(err)
	}
	return path
}

// evidence saves an approval as a Windows editor would.
func (c *simulatedNode) evidence(p wire.Prepared) string {
	return c.file("evidence.json", fmt.Appendf(nil, "\ufeff%s\r\n", must.Get(json.Marshal(evmtest.Approval(p, nil)))))
}

func (c *simulatedNode) run(status int, want string, args ...string) chittest.Outcome {
	c.t.Helper()
	got := chittest.Run(c.t, "", args...)
	if got.Status != status || !strings.Contains(got.Stdout+got.Stderr, want) {
		c.t.Errorf("%v: want exit %d and %q, got %s", args, status, want, got)
	}
	return got
}

func (c *simulatedNode) proof() string { return filepath.Join(c.dir, "proof.json") }

func (c *simulatedNode) prove(status int, want string, tx *types.Transaction, flags ...string) {
	c.t.Helper()
	c.run(status, want, append([]string{"tx", "prove", tx.Hash().Hex(), "--rpc", c.url, "-o", c.proof()}, flags...)...)
}

func TestPaymentsAreProvedAndCheckedOffline(t *testing.T) {
	c := start(t)
	native, paid := c.send(payee, 1000, nil), c.send(token, 0, transfer)
	ignored, reverted := c.send(silent, 0, transfer), c.send(reverter, 1, nil)
	c.prove(3, "knows of no block", native)
	c.Commit()
	c.Commit()
	head := c.Commit().Hex()

	c.prove(0, "hash of block 3", native, "--evidence", c.evidence(evmtest.Prepared(native)), "--confirmations", "3", "--wait", "20s")
	c.run(0, `"confirmations":3`, "verify", c.proof(), "--block-hash", head, "--chain", "1337", "--signer", evmtest.Owner(), "--json")
	c.run(3, "--block-hash", "verify", c.proof())
	c.prove(3, "3 of 4 confirmations", native, "--confirmations", "4")

	c.prove(0, `"status":"verified"`, paid, "--evidence", c.evidence(evmtest.Prepared(paid)), "--block-hash", head, "--json")
	c.run(0, "250 of token", "verify", c.proof(), "--block-hash", head)
	c.prove(1, "not the one that was prepared", native, "--evidence", c.proof())
	c.prove(1, "the logs show 0", ignored, "--evidence", c.evidence(evmtest.Prepared(ignored)))
	c.prove(1, "reverted", reverted, "--block-hash", head)
	c.run(1, "reverted", "verify", c.proof(), "--block-hash", head)

	bare := c.run(0, "no signed record",
		"tx", "prove", native.Hash().Hex(), "--rpc-file", c.file("url", []byte(c.url+"\r\n")), "--block-hash", head)
	c.run(3, "no signed record", "verify", c.file("bare.json", []byte(bare.Stdout)), "--block-hash", head)

	c.prove(2, "on chain 1337, not 1", native, "--chain", "1")
	c.prove(2, "on chain 1337, not 10", native, "--evidence", c.evidence(evmtest.Prepared(sign(10, 0, payee, 1000, nil))))
	c.prove(2, "does not have it", native, "--block-hash", common.Hash{1}.Hex())
	c.prove(2, "is not evidence", native, "--evidence", c.file("other.json", []byte("[]")))
	c.prove(2, "at most 8193", native, "--confirmations", "9000")
	c.run(2, "64 hex digits", "tx", "prove", "0x12", "--rpc", c.url)
	c.run(2, "http or https", "tx", "prove", native.Hash().Hex(), "--rpc", "node.ipc")
}

func TestAProofFromAnAbandonedForkIsNotVerified(t *testing.T) {
	c := start(t)
	parent := c.Commit()
	tx := c.send(payee, 1000, nil)
	abandoned := c.Commit().Hex()
	c.prove(0, "in block 2", tx, "--evidence", c.evidence(evmtest.Prepared(tx)), "--wait", "20s")
	c.run(0, "VERIFIED", "verify", c.proof(), "--block-hash", abandoned)
	if err := c.Fork(parent); err != nil {
		t.Fatal(err)
	}
	c.run(3, "not among its blocks", "verify", c.proof(), "--block-hash", c.Commit().Hex())
}
