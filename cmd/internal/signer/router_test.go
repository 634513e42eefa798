package signer_test

import (
	"bytes"
	stdjson "encoding/json"
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/must"
)

// A contract is one of Uniswap's, as its makers compiled it.
type contract struct {
	abi.ABI
	code []byte
	at   common.Address
}

func load(t *testing.T, name string) *contract {
	var artifact struct {
		ABI      stdjson.RawMessage
		Bytecode string
	}
	must.Do(t, stdjson.Unmarshal(must.Read(t, chittest.NPM(t, "@uniswap/"+name+".json")), &artifact))
	return &contract{ABI: must.Get(abi.JSON(bytes.NewReader(artifact.ABI))), code: common.FromHex(artifact.Bytecode)}
}

func (c *contract) data(method string, args ...any) []byte { return must.Get(c.Pack(method, args...)) }

// words encodes addresses, hashes and numbers as static arguments.
func words(args ...any) (data []byte) {
	for _, arg := range args {
		switch arg := arg.(type) {
		case interface{ Bytes() []byte }:
			data = append(data, common.LeftPadBytes(arg.Bytes(), 32)...)
		case int:
			data = append(data, common.BigToHash(big.NewInt(int64(arg))).Bytes()...)
		}
	}
	return data
}

// transact sets the scene as the signer's account, past the signer.
func (a anvil) transact(to *common.Address, data []byte) common.Address {
	a.t.Helper()
	var hash common.Hash
	a.call(nil, "anvil_impersonateAccount", account)
	a.call(&hash, "eth_sendTransaction", map[string]any{"from": account, "to": to, "data": hexutil.Bytes(data), "gas": "0xe00000"})
	a.Commit()
	receipt := must.Get(a.client.TransactionReceipt(a.t.Context(), hash))
	if receipt.Status != 1 {
		a.t.Fatal("a transaction of the set-up reverted")
	}
	return receipt.ContractAddress
}

func (a anvil) deploy(c *contract, args ...any) *contract {
	a.t.Helper()
	c.at = a.transact(nil, append(c.code, words(args...)...))
	return c
}

// A market is a pool of two tokens, with two routers before it, and a token that keeps a fee.
type market struct {
	*spender
	sold, bought, taxed, permit2, router02, universal *contract
}

func newMarket(t *testing.T) market {
	m := market{spender: newSpenderOn(t, startAnvil)}
	node := m.chain.(anvil)
	m.sold = node.deploy(load(t, "v2-periphery/build/ERC20"), int(1e12))
	m.bought = node.deploy(load(t, "v2-periphery/build/ERC20"), int(1e12))
	m.taxed = node.deploy(load(t, "v2-periphery/build/DeflatingERC20"), int(1e12))
	factory, pair := node.deploy(load(t, "v2-core/build/UniswapV2Factory"), account), load(t, "v2-core/build/UniswapV2Pair")
	node.transact(&factory.at, factory.data("createPair", m.sold.at, m.bought.at))
	var found hexutil.Bytes
	node.call(&found, "eth_call", map[string]any{"to": factory.at, "data": hexutil.Bytes(factory.data("allPairs", new(big.Int)))}, "latest")
	pair.at = common.BytesToAddress(found)
	for _, c := range []*contract{m.sold, m.bought} {
		node.transact(&c.at, c.data("transfer", pair.at, big.NewInt(1e9)))
	}
	node.transact(&pair.at, pair.data("mint", account))

	source := must.Read(t, chittest.NPM(t, "@uniswap/universal-router/typechain/factories/Permit2__factory.ts"))
	m.permit2 = node.deploy(&contract{code: common.FromHex(string(regexp.MustCompile(`0x[0-9a-f]{1000,}`).Find(source)))})
	m.router02 = node.deploy(load(t, "swap-router-contracts/artifacts/contracts/SwapRouter02.sol/SwapRouter02"), factory.at, 0, 0, 0)
	m.universal = node.deploy(load(t, "universal-router/artifacts/contracts/UniversalRouter.sol/UniversalRouter"),
		m.permit2.at, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, factory.at, 0, crypto.Keccak256Hash(pair.code), 0)
	m.policy = strings.NewReplacer(
		"destinations: [", fmt.Sprintf("spenders: [%s, %s, %s, %s]\n      destinations: [%s, %s, %[1]s, ",
			m.permit2.at, m.router02.at, m.universal.at, vault, m.sold.at, m.taxed.at),
		"selectors: [", "selectors: [0x095ea7b3, 0x87517c45, 0xac9650d8, 0x24856bc3, 0x6e553f65, ",
		"per_tx: 200000,", "per_tx: 500000,",
		"tokens:\n", fmt.Sprintf("tokens:\n        - {address: %s, per_tx: 5000, per_day: 50000}\n"+
			"        - {address: %s, per_tx: 5000, per_day: 50000}\n", m.sold.at, m.taxed.at),
	).Replace(m.policy)
	m.seal("", "")
	m.serve()
	return m
}

var vault = common.Address{0xb4}

// vaultCode answers any call as ERC-4626's deposit, with a share for each unit of the asset.
func vaultCode(asset common.Address) string {
	return "0x6323b872dd5f52" + "33602052" + "30604052" + "600435606052" + // the arguments of transferFrom
		fmt.Sprintf("5f5f6064601c5f73%x5af150", asset[:]) +
		fmt.Sprintf("6024355f7f%x60206060a3", crypto.Keccak256([]byte("Transfer(address,address,uint256)"))) + "60206060f3"
}

func TestAVaultDepositIsProvedOnceItsMovementsAreStated(t *testing.T) {
	m := newMarket(t)
	node := m.chain.(anvil)
	node.call(nil, "anvil_setCode", vault, vaultCode(m.sold.at))
	node.transact(&m.sold.at, m.sold.data("approve", vault, big.NewInt(50)))
	call := m.file(fmt.Sprintf(`{"chainId":1337,"from":%q,"to":%q,"gas":200000,"data":"0x6e553f65%x"}`, account, vault, words(50, account)))
	prepared := m.prepare(call, "--attach", m.attest("vault", call, "--token", m.sold.at.Hex()),
		"--spend", m.sold.at.Hex()+"=50", "--receive", vault.Hex()+"=50")
	m.settles(homedir.OwnerFile, "50 of token "+vault.Hex(), m.confirm(prepared))
}

// route prepares a call that chit cannot decode, which sells 1000 for at least so much.
func (m market) route(to *contract, data []byte, least int, id string) string {
	call := m.file(fmt.Sprintf(`{"chainId":1337,"from":%q,"to":%q,"data":"0x%x","type":"eip1559","accessList":[]}`, account, to.at, data))
	route := m.attest("route", call, "--attach", m.attest("slippage", call, "--quote", "996", "--min-out", "995"))
	// A new pool's first trade in a new second fills two more slots, which no estimate foresees.
	return m.prepare(call, "--attach", route, "--id", id, "--gas", "400000",
		"--spend", m.sold.at.Hex()+"=1000", "--receive", fmt.Sprint(m.bought.at, "=", least))
}

func TestStatedMovementsAreProvedOnUniswapsOwnContracts(t *testing.T) {
	m := newMarket(t)
	approve := func(spender *contract) {
		prepared := m.prepare("--token", m.sold.at.Hex(), "--spender", spender.at.Hex(), "--amount", "2000")
		m.settles(homedir.OwnerFile, "VERIFIED", m.confirm(prepared))
	}
	approve(m.router02)
	path := []common.Address{m.sold.at, m.bought.at}
	swap := m.router02.data("swapExactTokensForTokens", big.NewInt(1000), big.NewInt(995), path, account)
	multicall := must.Get(m.router02.MethodById(common.FromHex("0xac9650d8")))
	calls := m.router02.data(multicall.Name, [][]byte{swap})
	prepared := m.route(m.router02, calls, 995, "multicall")
	m.Says(0, "expecting at least 995 units", "approve", "--yes", m.send(3, "awaiting", prepared).Approval)
	m.settles(homedir.OwnerFile, "996 of token "+m.bought.at.Hex(), prepared)

	sent := m.path()
	hash := m.send(0, "broadcast", m.confirm(m.route(m.router02, calls, 2000, "too hopeful")), "-o", sent).Hash
	m.Commit()
	m.Commit()
	m.Says(1, "the logs show 996", "tx", "prove", hash.Hex(), "--rpc", m.rpc, "--evidence", sent, "-o", m.path())

	approve(m.permit2)
	allow := fmt.Sprintf("0x87517c45%x", words(m.sold.at, m.universal.at, 1000, 1<<40))
	m.settles(homedir.OwnerFile, "VERIFIED", m.confirm(m.prepare("--to", m.permit2.at.Hex(), "--data", allow)))
	const v2SwapExactIn = 8
	input := words(account, 1000, 995, 5*32, 1, 2, m.sold.at, m.bought.at)
	execute := must.Get(m.universal.MethodById(common.FromHex("0x24856bc3")))
	commands := m.universal.data(execute.Name, []byte{v2SwapExactIn}, [][]byte{input})
	m.settles(homedir.OwnerFile, "996 of token "+m.bought.at.Hex(), m.confirm(m.route(m.universal, commands, 995, "universal")))

	taxed := []string{"--token", m.taxed.at.Hex(), "--to", payee.Hex(), "--amount", "1000"}
	m.settles(homedir.OwnerFile, "990 of token", m.confirm(m.prepare(append(taxed, "--receive", m.taxed.at.Hex()+"=990")...)))
	m.paid(0)
}
