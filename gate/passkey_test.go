package gate_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"filippo.io/age"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/passkey"
	"github.com/chit/chit/internal/passkey/passkeytest"
	"github.com/chit/chit/receipt"
)

const consoleOrigin = "https://approve.example"

const passkeyTools = `max_risk_auto: R1_DRAFT
deny_above: R4_MONEY
tools:
  pay: {risk: R4_MONEY, amount: amount_micro}
  buy: {risk: R4_MONEY}
  deploy: {risk: R3_EXECUTE}
  unseal: {risk: R3_EXECUTE, sensitivity: secret}
`

// A passkeyHome lists ana, who may approve $100, and ben, who may approve no money.
type passkeyHome struct {
	*chittest.Home
	ana, ben *passkeytest.Device
	console  *age.X25519Identity
}

func newPasskeyHome(t *testing.T, threshold int) *passkeyHome {
	h := &passkeyHome{
		Home: chittest.New(t, passkeyTools), console: must.Get(age.GenerateX25519Identity()),
		ana: passkeytest.New(t, consoleOrigin), ben: passkeytest.New(t, consoleOrigin),
	}
	h.Seal(h.policy(threshold))
	return h
}

func (h *passkeyHome) policy(threshold int) string {
	return passkeyTools + fmt.Sprintf(`quorum:
  threshold: %d
  approvers: {boss: "%x"}
  console: {origin: %q, key: %s}
  passkeys:
    ana: {key: %s, credential: YQ, up_to: R4_MONEY, max_amount: $100}
    ben: {key: %s, credential: Yg, up_to: R3_EXECUTE}
`, threshold, [32]byte(h.Owner.Key.PublicKey()), consoleOrigin, h.console.Recipient(), h.ana.Key(), h.ben.Key())
}

func (h *passkeyHome) draft(name string, d *passkeytest.Device, asked gate.Answer) passkey.Approval {
	s := h.State()
	w := s.Waiting(asked.Approval)
	return passkey.Approval{
		Spec: passkey.Spec, ApprovalID: asked.Approval, RunID: s.Governance.EntryID(w.Index), ToolName: w.Tool, ArgsHash: w.ArgsHash,
		RiskLevel: int(w.Risk), Amount: w.Amount, Verdict: receipt.Approved, RequestedAt: w.AskedAt, ResolvedAt: w.AskedAt,
		Approver: name, Key: d.Key(), Origin: consoleOrigin,
	}
}

func (h *passkeyHome) refuses(signed []byte, want string) {
	h.T.Helper()
	if err := h.Present(signed); err == nil || !strings.Contains(err.Error(), want) {
		h.T.Errorf("got %v, want %q", err, want)
	}
}

func TestAPasskeyCountsOnceTowardsAQuorumAndReplays(t *testing.T) {
	h, pay := newPasskeyHome(t, 2), chittest.Pay("acme", 100e6)
	asked := h.Decide(pay)
	signed := h.ana.Sign(h.draft("ana", h.ana, asked))
	must.Do(t, h.Present(signed))
	h.refuses(signed, "already approved")
	if h.Decide(pay).Allowed() {
		t.Fatal("one approval of two let the call run")
	}
	h.Approve(asked)
	h.Expect(pay, "allow approved")
	h.refuses(signed, "no call is waiting")

	var seen []string
	_, err := audit.Read(audit.Folder(h.Log()), audit.ReadOptions{Replay: true, Visit: func(e *audit.Entry, s *governance.State) {
		if name, amount := e.Approver(s); name != "" {
			seen = append(seen, fmt.Sprint(name, " ", amount))
		}
	}})
	if got := strings.Join(seen, ", "); err != nil || got != "ana 100000000, boss 100000000" {
		t.Errorf("the replay saw %q, %v", got, err)
	}
}

func TestAPasskeyApprovalCannotBeForgedOrMoved(t *testing.T) {
	h, pay := newPasskeyHome(t, 1), chittest.Pay("acme", 5e6)
	draft := h.draft("ana", h.ana, h.Decide(pay))
	stranger := passkeytest.New(t, consoleOrigin)
	type approval = passkey.Approval
	type device = passkeytest.Device
	for _, c := range []struct {
		want   string
		change func(*approval, *device)
	}{
		{"signature is not valid", func(_ *approval, d *device) { *d = *stranger }},
		{"does not list that passkey", func(a *approval, d *device) { *d, a.Key = *stranger, stranger.Key() }},
		{"does not list that passkey", func(a *approval, d *device) { *d, a.Key = *h.ben, h.ben.Key() }},
		{"does not list that passkey", func(a *approval, _ *device) { a.Approver = "boss" }},
		{"another origin", func(_ *approval, d *device) { d.Origin += ":8443" }},
		{"the sealed policy names", func(a *approval, d *device) { d.Origin += ":8443"; a.Origin = d.Origin }},
		{"another site than", func(_ *approval, d *device) { d.Domain = "example" }},
		{"inside another site", func(_ *approval, d *device) { d.Framed = true }},
		{"did not verify its user", func(_ *approval, d *device) { d.Flags = 0x01 }},
		{"did not verify its user", func(_ *approval, d *device) { d.Flags = 0x04 }},
		{"another request", func(a *approval, _ *device) { a.Amount-- }},
		{"another request", func(a *approval, _ *device) { a.RunID += "0" }},
		{"another request", func(a *approval, _ *device) { a.ToolName = "deploy" }},
		{"another request", func(a *approval, _ *device) { a.ArgsHash = a.ArgsHash[:63] + "x" }},
		{"needs a verdict", func(a *approval, _ *device) { a.Verdict = "maybe" }},
	} {
		a, d := draft, *h.ana
		c.change(&a, &d)
		h.refuses(d.Sign(a), c.want)
	}
	draft.Verdict = receipt.Denied
	denial := h.ana.Sign(draft)
	h.refuses(bytes.Replace(denial, []byte(`"denied"`), []byte(`"approved"`), 1), "something other than this approval")
	h.refuses(bytes.Replace(denial, []byte(`{`), []byte(`{"motebit_id":"boss",`), 1), "unknown")
	h.Expect(pay, "ask no_grant")
	must.Do(t, h.Present(denial))
	h.Expect(pay, "deny owner_denied")
}

func TestAPasskeyIsHeldToItsSealedLimits(t *testing.T) {
	h := newPasskeyHome(t, 1)
	h.refuses(h.ana.Sign(h.draft("ana", h.ana, h.Decide(chittest.Pay("acme", 100e6+1)))), "up to $100.00")
	h.refuses(h.ana.Sign(h.draft("ana", h.ana, h.Decide(chittest.Call("buy", "")))), "cannot tell what this call spends")
	h.refuses(h.ben.Sign(h.draft("ben", h.ben, h.Decide(chittest.Pay("acme", 1)))), "up to R3_EXECUTE")
	h.refuses(h.ben.Sign(h.draft("ben", h.ben, h.Decide(chittest.Call("unseal", "")))), "secret session")

	early := h.ben.Sign(h.draft("ben", h.ben, h.Decide(chittest.Call("deploy", ""))))
	h.Seal(passkeyTools)
	h.refuses(early, "does not list that passkey")
}

func TestTheConsolesKeyOpensWaitingCallsButNoSecretOne(t *testing.T) {
	h := newPasskeyHome(t, 1)
	open, secret := h.Decide(chittest.Call("deploy", `{"to":"prod"}`)), h.Decide(chittest.Call("unseal", `{"pin":1}`))
	view := must.Get(gate.Check(t.Context(), h.Dir))
	for _, keys := range [][]age.Identity{{h.console}, h.PayloadKeys()} {
		if got := must.Get(view.Reveal(open.Approval, keys)).Args; got != `{"to":"prod"}` {
			t.Errorf("revealed %q", got)
		}
		if got := must.Get(view.Reveal(secret.Approval, keys)).Args; got != "" {
			t.Errorf("revealed %q of a secret call", got)
		}
	}
}

func TestAQuorumRefusesPasskeysThatCannotWork(t *testing.T) {
	h := newPasskeyHome(t, 1)
	for _, c := range [][3]string{
		{h.ben.Key(), h.ana.Key(), "a key of their own"},
		{h.ben.Key(), "AAAA", "not a P-256 key"},
		{"ben:", "boss:", "count twice"},
		{"https://", "http://", "need https"},
		{"approve.example", "192.0.2.1", "domain name"},
		{"approve.example", "Approve.example:443/", "as browsers do: https://approve.example"},
		{"approve.example", "approve.example/console", "nothing after the host"},
		{"  console:", "  #", "go together"},
		{"key: age1", "key: age", "not an age key"},
		{"up_to: R4_MONEY", "up_to: R3_EXECUTE", "max_amount needs"},
		{"threshold: 1", "threshold: 4", "needs 4 approvers"},
	} {
		draft, err := policy.Parse([]byte(strings.Replace(h.policy(1), c[0], c[1], 1)))
		if err == nil {
			_, err = governance.Draft(draft).Lint()
		}
		if err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("with %s: got %v, want %q", c[1], err, c[2])
		}
	}
}
