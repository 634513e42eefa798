package released

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
)

var keepAs = flag.String("keep", "", "keep the home that today's program writes as testdata/`NAME`")

const keptPolicy = `max_risk_auto: R1_DRAFT
deny_above: R4_MONEY
presets: [coding]
retention_days: {none: 36500}
senders: {bot: guest}
commands: {go test: R1_DRAFT, git push --force: deny}
tools:
  search: {risk: R0_READ}
  chart: {risk: R0_READ, sensitivity: medical}
  look_up: {risk: R0_READ, subject: customer}
  page: {risk: R1_DRAFT, rate: 1/1h}
  send_email:
    risk: R1_DRAFT
    require: [{arg: to, emails: [acme.example]}]
    only: [to, body]
  run_sql:
    risk: R3_EXECUTE
    cases:
      - {when: [{arg: query, matches: '(?is)\s*select\s[^;]*'}], risk: R0_READ}
      - {when: [{arg: query, contains: '(?i)\bdrop\b'}], deny: true}
  refund: {risk: R4_MONEY, amount: {arg: cents, unit: cents}, subject: customer, limits: {per_call: $500}}
  credit: {risk: R4_MONEY, amount: {arg: dollars, unit: dollars}, limits: {per_day: $50}}
evm:
  chains:
    - id: 1
      destinations: [0x1111111111111111111111111111111111111111]
      selectors: [0x]
      recipients: [0x1111111111111111111111111111111111111111]
      value: {per_tx: 1000, per_day: 1500}
      gas: {per_tx: 30000, per_day: 90000}
      fees: {per_tx: 300000, per_day: 900000}
`

// A writer uses a home as its owner, its agent and an approver would.
type writer struct {
	*chittest.Home
	dir string // which holds the home, and the evidence beside it
}

// A release keeps what this writes with: go test ./test/released -run Today -keep NAME
func TestWhatTodaysProgramStoresOpens(t *testing.T) {
	t.Parallel()
	h := chittest.Init(t, keptPolicy+"mode: observe\n")
	w := &writer{h, filepath.Dir(h.Dir)}
	w.writeLogThatLosesEntries()
	w.OK("", "policy", "seal", "--new-log", "--yes")
	w.OK("", "arm")
	w.writeKeysAndPeople()
	w.writeAnswers()
	w.writeCalls()
	w.writeEvidence()

	open(t, privateCopy(t, w.dir))
	openVersion2(t, privateCopy(t, w.dir))
	if *keepAs != "" && !t.Failed() {
		must.Do(t, os.Remove(w.Path("reserve")))                                   // which is only room
		must.Do(t, os.CopyFS(filepath.Join("testdata", *keepAs), os.DirFS(w.dir))) // it never overwrites
	}
}

// ask requires an answer that holds some text, and gives the id of any approval that it waits for. It asks from a
// folder that every machine has, so that the payload names none of this one's.
func (w *writer) ask(tool, args, want string, flags ...string) (approval string) {
	w.T.Helper()
	if !slices.Contains(flags, "--session") { // with none, it would be as sensitive as the session that is kept
		flags = append(flags, "--session", "work")
	}
	cmd := w.Command(append([]string{"gate"}, flags...)...)
	cmd.Dir, cmd.Stdin = "/", strings.NewReader(fmt.Sprintf(`{"tool":%q,"args":%s}`, tool, args))
	answer, _ := cmd.Output() // the answer says more than the exit status
	must.Contain(w.T, string(answer), want)
	return chittest.ParseJSON(answer).Text("approval")
}

func (w *writer) writeLogThatLosesEntries() {
	w.ask("send_email", `{"to":"eve@other.example"}`, `"would":"deny"`)
	w.SealDraft(keptPolicy)
	w.ask("look_up", `{"customer":"ada@mail.example"}`, "automatic")
	w.ask("look_up", `{"customer":"bob@mail.example","note":"in the earlier log"}`, "automatic")
	w.ask("chart", `{}`, "automatic", "--session", "kept")
	w.ask("page", `{}`, "automatic")
	w.ask("page", `{}`, "rate_exceeded")
	w.OK("", "grant", "issue", "--scope", "credit", "--for", "bot", "--max-micro", "$90", "--per-call-micro", "$40")
	w.ask("credit", `{"dollars":30}`, "granted", "--sender", "bot")
	w.ask("credit", `{"dollars":30}`, "per_day_exceeded", "--sender", "bot")

	segment := filepath.Join(w.Log(), "entries-000000000000.jsonl")
	sound := len(must.Read(w.T, segment))
	w.ask("search", `{"q":"lost"}`, "automatic")
	must.Do(w.T, os.Truncate(segment, int64(sound)+10))
	w.OK("", "repair", "--yes")
}

func (w *writer) writeKeysAndPeople() {
	w.ask("search", `{"q":"before the rotation"}`, `"index":3`)
	receipt := w.OK(`{"index":3,"result":{"hits":12345678901234567890}}`, "record")
	must.Write(w.T, filepath.Join(w.dir, "receipt.json"), receipt)
	w.OK("", "identity", "rotate", "--agent")
	w.OK("", "identity", "rotate")
	w.OK("", "signer", "init")

	w.ask("look_up", `{"customer":"ada@mail.example"}`, "automatic")
	w.ask("look_up", `{"customer":"bob@mail.example"}`, "automatic")
	w.OK("", "erase", "--subject", "ada@mail.example", "--yes")

	revoked := filepath.Join(w.dir, "revoked-token")
	w.OK("", "daemon", "token", "bot", "-o", revoked, "--ttl", "8784h")
	w.OK("", "daemon", "token", "revoke", revoked)
}

func (w *writer) writeAnswers() {
	ana := enrol(w.Home, "ana")
	const refund = `{"customer":"bob@mail.example","cents":18450}`
	ana.answer(w.ask("refund", refund, "no_grant"), "approved")
	w.ask("refund", refund, `"reason":"approved"`)
	ana.answer(w.ask("run_sql", `{"query":"delete from orders"}`, "no_grant"), "denied")
	w.ask("refund", `{"cents":100}`, "no_grant")
	ana.stop()
}

func (w *writer) writeCalls() {
	for _, c := range version2Calls {
		w.ask(c.tool, c.args, c.want)
	}
	for i := range 60 { // so that the entry which open reports on is among them
		w.ask("search", `{}`, "automatic", "--session", fmt.Sprint("s", i))
	}
}

func (w *writer) writeEvidence() {
	w.OK("", "audit", "prove", "77", "-o", filepath.Join(w.dir, "entry.tlog-proof"))
	w.OK("", "audit", "export", "-o", filepath.Join(w.dir, "bundle.zip"))
	w.OK("", "backup", "-o", filepath.Join(w.dir, "home.backup"))

	// Later releases may word the rest otherwise.
	lasting := strings.Fields("status valid signer signer_id entries head origin root totals follows lost_earlier")
	var replay map[string]any
	must.Do(w.T, json.Unmarshal([]byte(w.OK("", "audit", "replay", "--json")), &replay))
	maps.DeleteFunc(replay, func(name string, _ any) bool { return !slices.Contains(lasting, name) })
	text := must.Get(json.Marshal(replay, json.Deterministic(true), jsontext.WithIndent(" ")))
	must.Write(w.T, filepath.Join(w.dir, "replay.json"), string(text)+"\n")
}
