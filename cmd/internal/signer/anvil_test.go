package signer_test

import (
	"bufio"
	"io"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/ethclient"
	"github.com/ethereum/go-ethereum/ethclient/simulated"

	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
)

// A chain is a node that mines when it is told to.
type chain interface {
	Commit() common.Hash
	Client() simulated.Client
}

// An anvil is Foundry's node, which shares no code with go-ethereum.
type anvil struct {
	t      *testing.T
	client *ethclient.Client
}

func (a anvil) Client() simulated.Client { return a.client }

func (a anvil) call(result any, method string, params ...any) {
	a.t.Helper()
	must.Do(a.t, a.client.Client().CallContext(a.t.Context(), result, method, params...))
}

func (a anvil) Commit() common.Hash {
	var block struct{ Hash common.Hash }
	a.call(nil, "evm_mine")
	a.call(&block, "eth_getBlockByNumber", "latest", false)
	return block.Hash
}

func startAnvil(t *testing.T) (chain, string) {
	program := chittest.NPM(t, "@foundry-rs/anvil-"+runtime.GOOS+"-"+runtime.GOARCH+"/bin/anvil")
	cmd := exec.Command(program, "--host", "127.0.0.1", "--port", "0", "--chain-id", "1337", "--no-mining", "--accounts", "1")
	cmd.Env = []string{"HOME=" + t.TempDir(), "NO_COLOR=1"}
	out := must.Get(cmd.StdoutPipe())
	must.Do(t, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if addr, ok := strings.CutPrefix(lines.Text(), "Listening on "); ok {
			go func() { _, _ = io.Copy(io.Discard, out) }()
			a := anvil{t, must.Get(ethclient.Dial("http://" + addr))}
			a.call(nil, "anvil_setBalance", account, hexutil.Uint64(1e18))
			a.call(nil, "anvil_setCode", token, hexutil.Bytes(tokenCode()))
			a.Commit()
			return a, "http://" + addr
		}
	}
	t.Fatal("anvil did not start")
	return nil, ""
}

// onEachNode runs a test against go-ethereum's simulated node, and against anvil.
func onEachNode(t *testing.T, test func(*testing.T, *spender)) {
	t.Parallel()
	t.Run("geth", func(t *testing.T) { test(t, newSpender(t)) })
	t.Run("anvil", func(t *testing.T) { test(t, newSpenderOn(t, startAnvil)) })
}
