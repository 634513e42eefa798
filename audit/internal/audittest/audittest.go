// Package audittest adds to chittest.Home the steps that the tests of proofs, bundles and reports share.
package audittest

import (
	"bytes"
	"math"
	"slices"
	"testing"
	"time"

	"filippo.io/age"

	"github.com/chit/chit"
	"github.com/chit/chit/audit"
	"github.com/chit/chit/audit/bundle"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/logfile"
	"github.com/chit/chit/internal/must"
)

// Rules have a guard of each sort, so that a log holds every sort of fact.
const Rules = `max_risk_auto: R1_DRAFT
require_approval_above: R1_DRAFT
deny_above: R4_MONEY
tools:
  search: {risk: R0_READ}
  read_file: {risk: R0_READ, paths: {arg: path, allow: [/srv/docs], deny: [/srv/docs/hr]}}
  fetch: {risk: R1_DRAFT, hosts: {arg: url, allow: [example.com]}}
  remember: {risk: R1_DRAFT}
  write_file: {risk: R2_WRITE}
  deploy: {risk: R3_EXECUTE}
  pay: {risk: R4_MONEY, amount: amount_micro, counterparty: to}
`

// A Home has Rules, small log files, and an auditor to disclose payloads to.
type Home struct {
	*chittest.Home
	Auditor *age.X25519Identity
}

// New makes a Home.
func New(t testing.TB) Home {
	h := Home{chittest.New(t, Rules), must.Get(age.GenerateX25519Identity())}
	h.SegmentSize = 64 << 10
	return h
}

// Source is the home's log.
func (h Home) Source() audit.Source { return audit.Folder(h.Log()) }

// Checkpoint is the log's latest.
func (h Home) Checkpoint() *audit.Checkpoint {
	return must.Get(audit.ReadCheckpoint(h.Source().Log, logfile.CheckpointFile))
}

// Rotate gives the owner or the agent a new key, and seals the policy again.
func (h Home) Rotate(who *chittest.Identity, reason string) {
	who.Rotate(reason)
	h.Seal("")
}

// Ask decides a request, whose id may be empty.
func (h Home) Ask(id, tool, args string) gate.Answer {
	return h.Decide(gate.Request{ID: id, Tool: tool, Args: []byte(args)})
}

// Search adds n allowed calls.
func (h Home) Search(n int) { h.Repeat(n, chittest.Call("search", `{"q":"terms"}`)) }

// Answer has the owner approve or deny a waiting call.
func (h Home) Answer(waiting gate.Answer, verdict, reason string) {
	must.Do(h.T, h.Present(h.SignApproval(h.Owner, waiting.Approval, verdict, reason)))
}

// GrantAs issues a grant with a given id, and a ceiling in millionths of a dollar.
func (h Home) GrantAs(id, scope string, micro int64) {
	grant := h.DraftGrant(scope, 23*time.Hour, chittest.Lifetime(micro))
	grant.ID, grant.Subject = id, id
	h.Issue(grant)
}

// Erase removes the payloads of some entries.
func (h Home) Erase(entries ...int64) {
	must.Get(h.Gate().Erase(h.T.Context(), entries, []age.Identity{h.PayloadKey}))
}

// Export gives the path of a bundle that discloses every payload, or none.
func (h Home) Export(disclose bool) string {
	var o bundle.Options
	if disclose {
		o.Disclose = &bundle.Disclosure{
			Entries: []governance.Range{{Last: math.MaxInt64}}, UpTo: identity.Secret,
			Home: h.Dir, Keys: []age.Identity{h.PayloadKey}, To: []age.Recipient{h.Auditor.Recipient()},
		}
	}
	var packed bytes.Buffer
	must.Get(bundle.Export(&packed, h.Source(), o))
	return must.Save(h.T, "bundle.zip", packed.Bytes())
}

// AsAuditor gives the options that open what Export disclosed.
func (h Home) AsAuditor() chit.Options { return chit.Options{AgeIdentity: []byte(h.Auditor.String())} }

// Expect requires a status and, unless code is empty, the code of the first problem.
func Expect(t testing.TB, r chit.Result, status chit.Status, code string) {
	t.Helper()
	problems := slices.Concat(r.Errors, r.Unproven)
	if r.Status != status || code != "" && problems[0].Code != code {
		t.Errorf("%s %+v, want %s %s", r.Status, problems, status, code)
	}
}
