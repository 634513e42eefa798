package listing_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"filippo.io/age"

	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/passkey"
	"github.com/chit/chit/internal/passkey/passkeytest"
	"github.com/chit/chit/receipt"
)

func TestAQuorumOfAPasskeyAndAKeyIsNamed(t *testing.T) {
	const origin = "https://approve.example"
	phone, finance := passkeytest.New(t, origin), chittest.NewIdentity(t)
	h := chittest.New(t, chittest.Policy+fmt.Sprintf(`quorum:
  threshold: 2
  approvers: {finance: %s}
  console: {origin: %q, key: %s}
  passkeys: {support: {key: %s, credential: YQ, up_to: R4_MONEY, max_amount: $500}}
`, finance.Key.PublicKey(), origin, must.Get(age.GenerateX25519Identity()).Recipient(), phone.Key()))
	pay := chittest.Pay("acme", 150e6)
	id := h.Decide(pay).Approval
	s := h.State()
	w := s.Waiting(id)
	must.Do(t, h.Present(phone.Sign(passkey.Approval{
		Spec: passkey.Spec, ApprovalID: id, RunID: s.Governance.EntryID(w.Index), ToolName: w.Tool, ArgsHash: w.ArgsHash,
		RiskLevel: int(w.Risk), Amount: w.Amount, Verdict: receipt.Approved, RequestedAt: w.AskedAt, ResolvedAt: w.AskedAt,
		Approver: "support", Key: phone.Key(), Origin: origin,
	})))
	must.Do(t, h.Present(h.SignApproval(finance, id, receipt.Approved, "")))
	h.Expect(pay, "allow approved")

	bundle, page := filepath.Join(t.TempDir(), "bundle.zip"), filepath.Join(t.TempDir(), "report.html")
	h.OK("", "audit", "export", "-o", bundle)
	h.Says(0, "$150.00, by support\n", "audit", "show", bundle, "--decision", "approved")
	h.Says(0, "$150.00, by support and finance", "audit", "show", bundle, "--decision", "allow")
	h.Says(0, ",support,150.00,", "audit", "show", bundle, "--decision", "approved", "--csv")
	h.Says(0, `,"support, finance",150.00,`, "audit", "export", bundle, "--csv")
	h.OK("", "audit", "report", bundle, "-o", page)
	must.Contain(t, string(must.Read(t, page)), "<b>support</b> approved 1, for $150.00")
}
