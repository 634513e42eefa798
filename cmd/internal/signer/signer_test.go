package signer_test

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/accounts/keystore"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/go-json-experiment/json"

	"github.com/chit/chit/cmd/internal/signer"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/loopback"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/vectors"
)

func TestTheSignerIsInertUntilTheOwnerSetsItUp(t *testing.T) {
	t.Parallel()
	w := &spender{Home: chittest.Init(t, "")}
	serveArgs := []string{"signer", "serve", "--rpc", "http://127.0.0.1:1"}
	w.Says(2, "has no key", serveArgs...)
	w.Says(1, "has no key", "signer", "doctor")
	wrong := w.file("not the owner's passphrase")
	w.Says(2, "passphrase is wrong", "signer", "init", "--passphrase-file", wrong)
	first := w.Says(0, "locked", "signer", "init")
	w.Says(2, "is locked", serveArgs...)
	w.Says(2, "passphrase is wrong", "signer", "unlock", "--passphrase-file", wrong)
	w.Says(0, "unlocked", "signer", "unlock")
	w.Says(2, "no chain", serveArgs...)

	key := &keystore.Key{Address: account, PrivateKey: must.Get(crypto.HexToECDSA(secret))}
	geth := w.file(string(must.Get(keystore.EncryptKey(key, "geth's", 16, 1))))
	w.Says(2, "already has a key", "signer", "import", geth)
	w.Says(2, "passphrase is wrong", "signer", "import", "--replace", geth, "--source-passphrase-file", wrong)
	w.Says(0, account.Hex(), "signer", "import", "--replace", geth, "--source-passphrase-file", w.file("geth's\n"))
	w.Says(2, "is locked", serveArgs...)
	kept := must.Get(filepath.Glob(filepath.Join(w.Dir, "signer", "key-*.age")))[0]
	w.Says(0, first, "signer", "import", "--replace", kept, "--source-passphrase-file", w.PassphraseFile)
	vault := w.file(string(vectors.Read(t, vectors.Own("oracle/signer-vault/ok.json"))))
	w.Says(0, "0x2bb9c8856e40D2c3EA2de695B8c89494E5191b45",
		"signer", "import", "--replace", vault, "--source-passphrase-file", w.file("vector passphrase é 123"))
}

func TestASessionIsLocalBriefAndHasItsOwnToken(t *testing.T) {
	w := newSpender(t)
	w.Says(2, "not an address on this machine", "signer", "serve", "--rpc", w.rpc, "--listen", "0.0.0.0:0")
	w.Says(0, "session has ended", "signer", "serve", "--rpc", w.rpc, "--session-seconds", "1")
	w.send(1, "not serving", w.payment("1"))

	store := signer.Store{Home: homedir.Dir(w.Dir)}
	w.serve()
	earlier := must.Get(store.Session())
	w.serve()
	session := must.Get(store.Session())
	w.Says(0, "serving", "signer", "doctor", "--rpc", w.rpc)
	statuses := map[string]int{session.Token: http.StatusOK, earlier.Token: http.StatusUnauthorized, "": http.StatusUnauthorized}
	for token, want := range statuses {
		if got := statusOf(t, session.Addr, "/v1/status", token); got != want {
			t.Errorf("token %q: %d", token, got)
		}
	}
}

func statusOf(t *testing.T, addr, path, token string) int {
	client, base, err := loopback.Client(addr)
	request := must.Get(http.NewRequestWithContext(t.Context(), http.MethodGet, must.Get(base, err)+path, nil))
	request.Header.Set("Authorization", "Bearer "+token)
	reply, err := client.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	return reply.StatusCode
}

func TestPrepareAndCheckHoldNoKey(t *testing.T) {
	w := newSpender(t)
	for _, name := range []string{"keys", "vault.age", "signer"} {
		must.Get(0, os.RemoveAll(filepath.Join(w.Dir, name)))
	}
	prepared := w.payment("0", "--from", otherPayee.Hex())
	w.Says(0, "pay 0 wei to "+payee.Hex(), "tx", "check", prepared)
	wallet := fmt.Sprintf(`{"chainId":1337,"from":%q,"to":%q,"value":"1001","nonce":0,"gasLimit":21000,"maxFeePerGas":"0x9"}`,
		account, payee)
	w.Says(1, `"reason":"over_transaction_cap"`, "tx", "check", "--json", w.file(wallet))
	w.Says(2, "memo", "tx", "check", w.file(strings.Replace(wallet, "{", `{"memo":1,`, 1)))
	w.Says(2, "checksum", "tx", "check", w.file(strings.Replace(wallet, account.Hex(), strings.Replace(account.Hex(), "E", "e", 1), 1)))
	w.Says(2, "--rpc", "tx", "prepare", "--from", account.Hex(), "--to", payee.Hex())
}

func TestTheSignerAndTheDaemonRefuseEachOthersTokens(t *testing.T) {
	w := newSpender(t)
	w.seal("evm:", "senders: {bot: owner}\nevm:")
	file := w.path()
	w.Says(0, "", "daemon", "token", "bot", "-o", file)
	w.serve()
	daemon := w.Command("daemon", "--listen", "127.0.0.1:0", "--json")
	out := must.Get(daemon.StdoutPipe())
	must.Get(0, daemon.Start())
	defer func() { _, _ = daemon.Process.Kill(), daemon.Wait() }()
	var ready struct {
		Listen string `json:"listen"`
	}
	must.Get(0, json.Unmarshal(must.Get(bufio.NewReader(out).ReadBytes('\n')), &ready))

	session, pass := must.Get(signer.Store{Home: homedir.Dir(w.Dir)}.Session()), strings.TrimSpace(string(must.Get(os.ReadFile(file))))
	got := []int{
		statusOf(t, ready.Listen, "/v1/self", pass), statusOf(t, ready.Listen, "/v1/self", session.Token),
		statusOf(t, session.Addr, "/v1/status", session.Token), statusOf(t, session.Addr, "/v1/status", pass),
	}
	if !slices.Equal(got, []int{http.StatusOK, http.StatusUnauthorized, http.StatusOK, http.StatusUnauthorized}) {
		t.Error(got)
	}
}
