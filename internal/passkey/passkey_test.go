package passkey_test

import (
	"bytes"
	"crypto/sha256"
	"testing"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/passkey"
	"github.com/chit/chit/internal/passkey/passkeytest"
)

func approval(key string) passkey.Approval {
	return passkey.Approval{
		Spec: passkey.Spec, ApprovalID: "a", RunID: "log#1", ToolName: "pay", ArgsHash: "ab", RiskLevel: 4, Amount: 5,
		Verdict: "approved", RequestedAt: 6, ResolvedAt: 7, Approver: "ana", Key: key, Origin: "https://approve.example",
	}
}

// Logs hold assertions over these bytes, so they can never change.
func TestTheChallengeIsTheHashOfTheApproval(t *testing.T) {
	want := sha256.Sum256([]byte(`{"amount_micro":5,"approval_id":"a","approver":"ana","args_hash":"ab",` +
		`"origin":"https://approve.example","passkey":"k","requested_at":6,"resolved_at":7,"risk_level":4,"run_id":"log#1",` +
		`"spec":"chit/passkey-approval@1","tool_name":"pay","verdict":"approved"}`))
	if got := must.Get(approval("k").Challenge()); !bytes.Equal(got, want[:]) {
		t.Errorf("the challenge is %x", got)
	}
}

func TestNoByteOfAnApprovalCanChange(t *testing.T) {
	device := passkeytest.New(t, "https://approve.example")
	signed := device.Sign(approval(device.Key()))
	must.Do(t, passkey.CheckApproval(must.Get(canon.Parse(signed))))
	for i := range signed {
		flipped := bytes.Clone(signed)
		flipped[i] ^= 1
		for _, changed := range [][]byte{flipped, append(bytes.Clone(signed[:i]), signed[i+1:]...)} {
			if doc, err := canon.Parse(changed); err == nil && passkey.CheckApproval(doc) == nil {
				t.Errorf("accepted: %s", changed)
			}
		}
	}
}
