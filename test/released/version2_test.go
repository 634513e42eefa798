package released

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
)

// version2Calls are answered alike whenever they are asked.
var version2Calls = []struct{ tool, args, want string }{
	{"Bash", `{"command":"git push --force"}`, "command_denied"},
	{"Bash", `{"command":"cat .env"}`, "path_refused"},
	{"Bash", `{"command":"echo hello"}`, "automatic"},
	{"Bash", `{"command":"go test ./..."}`, "automatic"},
	{"send_email", `{"to":"ops@acme.example"}`, "automatic"},
	{"send_email", `{"to":"eve@other.example"}`, "condition_failed"},
	{"run_sql", `{"query":"select 1"}`, "automatic"},
	{"run_sql", `{"query":"drop table orders"}`, "case_denied"},
	{"refund", `{"cents":50001}`, "per_call_exceeded"},
}

func homeIn(t *testing.T, dir, name string) *chittest.Home {
	h := chittest.At(t, filepath.Join(dir, name))
	h.PassphraseFile = filepath.Join(dir, "passphrase")
	return h
}

// openVersion2 checks what a home holds from the second release on, in the home and in its backup.
func openVersion2(t *testing.T, dir string) {
	kept, restored := homeIn(t, dir, "home"), homeIn(t, dir, "restored")
	kept.Says(0, "nothing needs repair", "repair")
	kept.Says(0, "$184.50, by ana", "audit", "show", filepath.Join(dir, "bundle.zip"), "--decision", "approved")
	kept.Says(0, "revoked     daemon token", "audit", "show")
	earlier := must.Get(filepath.Glob(kept.Path("retired", "*", "log")))
	reports := ""
	for _, log := range earlier {
		reports += kept.Run("", "audit", "replay", log).Stdout
	}
	must.Contain(t, reports, "UNPROVEN (log)", "entries are lost", "only watched 1 request", "$30.00 under grant")

	restored.OK("", "restore", filepath.Join(dir, "home.backup"), "--no-keyring")
	restored.OK("", "arm")
	for _, h := range []*chittest.Home{kept, restored} {
		h.Says(0, "in the earlier log", "audit", "show", "--subject", "bob@mail.example", "--payloads")
		if shown := h.OK("", "audit", "show", "--payloads"); strings.Contains(shown, "ada@") {
			t.Errorf("an erased person is back:\n%s", shown)
		}
		h.Says(2, "no call in the home is about", "erase", "--subject", "ada@mail.example", "--yes")
		h.Says(0, "user_request", "erase", "--subject", "bob@mail.example", "--yes")
		h.Says(0, "ana", "approver", "list")
		for _, c := range version2Calls {
			must.Contain(t, h.Run(fmt.Sprintf(`{"tool":%q,"args":%s,"session":"work"}`, c.tool, c.args), "gate").Stdout, c.want)
		}
	}

	// A year on, the token has expired too.
	token := filepath.Join(dir, "revoked-token")
	refusal := kept.Exits(2, `{"tool":"search"}`, "gate", "--daemon", kept.StartDaemon().Addr, "--token-file", token)
	if !strings.Contains(refusal.Stderr, "it is revoked") && !strings.Contains(refusal.Stderr, "expired") {
		t.Error(refusal)
	}
	kept.Says(0, "VERIFIED", "audit", "replay")
	restored.Says(3, "after a restore", "audit", "replay")
}
