package gate_test

import (
	"strings"
	"testing"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
)

func TestARemoteApproverSeesTheCallThatIsSigned(t *testing.T) {
	t.Parallel()
	h, remote := chittest.Init(t, ""), chittest.Init(t, "")
	h.SealDraft(chittest.Thresholds + "quorum: {threshold: 1, approvers: {ben: \"" + ownerField(remote, "did") + "\"}}\n")
	const args = `{"n":12345678901234567891,"to":"acme"}`
	wire := chittest.Call("wire", args)
	draft := h.OK("", "approve", h.Decide(wire).Approval, "--draft")
	for _, changed := range []string{
		strings.Replace(draft, "acme", "evil", 1),
		strings.Replace(draft, "{", `{"args":{"to":"evil"},`, 1),
		string(must.Get(canon.Parse([]byte(draft))).AppendWithout(nil, "args_text")),
	} {
		if out := remote.Exits(2, changed, "sign", "approval"); out.Stdout != "" || !strings.Contains(out.Stderr, "not signed") {
			t.Error(out)
		}
	}
	out := remote.Exits(0, draft, "sign", "approval")
	shown := strings.Contains(out.Stderr, `"n": 12345678901234567891`)
	if !shown || strings.Contains(out.Stdout, "acme") || strings.Contains(out.Stdout, "salt") {
		t.Error(out)
	}
	h.OK("", "approve", "--signed", must.Save(t, "decision", out.Stdout))
	h.Expect(wire, "allow approved")

	plain := h.OK("", "approve", h.Decide(chittest.Call("wire", `{"to":"b"}`)).Approval, "--draft")
	remote.OK(strings.Replace(plain, "{", `{"args":{ "to": "b" },`, 1), "sign", "approval")
}
