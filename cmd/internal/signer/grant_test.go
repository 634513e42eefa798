package signer_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/evm/settle"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/must"
)

func TestAProofCarriesWhatTheOwnerSigned(t *testing.T) {
	w := newSpender(t)
	w.serve(optIn)
	idOf := func(home, file string) string {
		return must.Get(identity.Parse(must.Read(t, filepath.Join(home, file)))).ID
	}
	owner := idOf(w.Dir, homedir.OwnerFile)
	approved, head := w.settles(homedir.OwnerFile, "approved by", w.confirm(w.payment("1")))
	w.Says(0, "VERIFIED", "verify", approved, "--block-hash", head, "--expect-verdict", "approved", "--signer", owner)
	w.Says(1, "INVALID", "verify", approved, "--block-hash", head, "--expect-verdict", "denied")

	granted := func(value, grant string) (proof *settle.Proof, path, head string) {
		prepared := w.payment(value, "--grant", grant)
		path, head = w.settles(homedir.OwnerFile, "granted by", prepared, "--attach", w.attest("trigger", prepared))
		must.Do(t, json.Unmarshal(must.Read(t, path), &proof))
		return proof, path, head
	}
	other, _, _ := granted("2", w.grant("--cap", "value=2"))
	grant := w.grant("--cap", "value=100")
	proof, path, head := granted("100", grant)
	verify := func(status int, want, path string, flags ...string) {
		t.Helper()
		w.Says(status, want, append([]string{"verify", path, "--block-hash", head}, flags...)...)
	}
	verify(0, "granted by", path, "--signer", owner)
	verify(0, "recorded by", path, "--signer", idOf(w.Dir, homedir.AgentFile))
	verify(1, "INVALID", path, "--signer", idOf(w.attester, homedir.OwnerFile))
	verify(1, "no verdict", path, "--signer", owner, "--expect-verdict", "approved")
	revocation := w.Says(0, "", "grant", "revoke", grant)
	verify(3, "was revoked", path, "--signer", owner, "--revocation", w.file(revocation))
	piped := w.Exits(3, string(must.Read(t, path))+revocation, "verify", "-", "--block-hash", head, "--signer", owner)
	must.Contain(t, piped.String(), "was revoked")

	own, theirs := *proof.Evidence, *other.Evidence
	edited := strings.Replace(string(own.Grant), `"evm_transaction"`, `"*"`, 1)
	for want, parts := range map[string][2][]byte{
		"does not name it": {theirs.Grant, theirs.Terms}, "not its terms": {own.Grant, theirs.Terms},
		"terms are missing": {own.Grant, nil}, "signature does not match": {[]byte(edited), own.Terms}, "signed as": {nil, nil},
	} {
		proof.Evidence.Grant, proof.Evidence.Terms = parts[0], parts[1]
		verify(1, want, w.file(string(must.Get(json.Marshal(proof)))), "--signer", owner)
	}
}

func TestAKeyThatChitMakesComesBackFromTheSeed(t *testing.T) {
	t.Parallel()
	w := &spender{Home: chittest.Init(t, "")}
	first := w.Says(0, "--account 0", "signer", "init")
	second := w.Says(0, "--account 1", "signer", "init", "--replace")
	restored := chittest.Blank(t)
	restored.Says(0, "", "identity", "restore", "--no-keyring", "--identity", filepath.Join(w.Dir, homedir.OwnerFile),
		"--seed-file", w.file(w.Says(0, "", "identity", "seed")))
	restored.Says(0, first, "signer", "init")
	restored.Says(0, second, "signer", "init", "--replace", "--account", "1")
	if first == second || first == chittest.Init(t, "").Says(0, "", "signer", "init") {
		t.Error("two accounts are the same")
	}

	w.Says(0, "chit signer backup", "identity", "rotate")
	w.Says(2, "cannot restore it", "signer", "unlock")
	w.Says(1, "cannot restore it", "signer", "doctor")
	w.Says(2, "inside the home", "signer", "backup", filepath.Join(w.Dir, "copy.age"))
	saved := w.path()
	w.Says(0, "", "signer", "backup", saved)
	w.Says(2, "exists", "signer", "backup", saved)
	w.Says(0, "unlocked", "signer", "unlock")
	must.Do(t, os.RemoveAll(filepath.Join(w.Dir, "signer")))
	w.Says(0, second, "signer", "import", saved, "--source-passphrase-file", w.PassphraseFile)
}

func TestAGrantedProofOutlivesRotations(t *testing.T) {
	w := newSpenderOn(t, startAnvil)
	w.serve(optIn)
	prepared := w.payment("1", "--grant", w.grant("--cap", "value=1"))
	proof, head := w.settles(homedir.OwnerFile, "granted by", prepared, "--attach", w.attest("trigger", prepared))
	w.kill()
	w.Says(0, "", "identity", "rotate", "--agent")
	w.Says(0, "", "identity", "rotate")
	w.Says(0, "granted by", "verify", proof, "--block-hash", head, "--identity", filepath.Join(w.Dir, homedir.OwnerFile))
}
