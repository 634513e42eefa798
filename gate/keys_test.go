package gate_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chit/chit"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
)

func TestALogVerifiesFromItsFirstKeyAndNamesARetiredOne(t *testing.T) {
	guardian := chittest.NewKey()
	for name, change := range map[string]func(*chittest.Home){
		"owner rotated":   func(h *chittest.Home) { h.Owner.Rotate("") },
		"owner recovered": func(h *chittest.Home) { h.Owner.Recover(guardian) },
		"agent rotated":   func(h *chittest.Home) { h.Agent.Rotate("") },
		"agent recovered": func(h *chittest.Home) { h.Agent.Recover(guardian) },
		"agent replaced":  func(h *chittest.Home) { h.Agent = chittest.NewIdentity(h.T) },
	} {
		t.Run(name, func(t *testing.T) {
			h := chittest.New(t, chittest.Policy)
			h.Owner.SetGuardian(guardian)
			h.Agent.SetGuardian(guardian)
			h.Seal("")
			h.Grant("write", time.Hour, nil)
			h.Approve(h.Decide(pay("a", 1)))
			first, firstFile, oldAgent, early := h.Owner.Key.PublicKey(), h.Owner.Text(), h.Agent.Key, readEnds(h)
			change(h)
			h.Seal("")
			// The gate that was running carries on, but nothing given under the old key does.
			h.Expect(call("write", ""), "ask no_grant")
			h.Expect(pay("a", 1), "ask no_grant")
			h.Repeat(70, call("search", ""))
			fill(h, 80)
			h.Restart()
			h.Approve(h.Decide(pay("a", 1)))
			h.Expect(pay("a", 1), "allow approved")
			h.ExpectReplay()
			for _, o := range []chit.Options{
				{Keys: []string{first.DID()}}, {Keys: []string{h.Owner.Key.PublicKey().DID()}}, {Signer: h.Owner.File.ID},
				{Identities: [][]byte{firstFile}}, {Identities: [][]byte{h.Owner.Text()}}, {Checkpoint: early[0]},
			} {
				chittest.ExpectResult(t, chittest.VerifyPath(t, h.Log(), o), chit.Verified, "")
			}
			if strings.HasPrefix(name, "agent") {
				forge(h, oldAgent, allowed("search", identity.Read), h.Now().UnixMilli())
				chittest.ExpectResult(t, h.Verify(), chit.Invalid, "retired")
				refusesToStart(h, "retired")
			}
		})
	}
}

func ownerField(h *chittest.Home, member string) string {
	return must.Get(canon.Parse([]byte(h.OK("", "identity", "show", "--json")))).Get("owner").Doc().Text(member)
}

func askNote(h *chittest.Home, marker string) string {
	return must.Get(canon.Parse([]byte(h.Exits(3, `{"tool":"note","args":{"text":"`+marker+`"}}`, "gate").Stdout))).Text("approval")
}

func recoverThrough(h *chittest.Home, guardian *chittest.Home, flags ...string) chittest.Outcome {
	request := h.OK("", append([]string{"identity", "recover", "request"}, flags...)...)
	return h.Exits(0, guardian.OK(request, "identity", "guardian", "sign", "-", "--yes"), "identity", "recover", "finish", "-")
}

func TestOldPayloadsOpenAfterRotationsAndARecoverySaysWhichCannot(t *testing.T) {
	t.Parallel()
	h, guardian := chittest.Init(t, ""), chittest.Init(t, "")
	h.OK("", "identity", "guardian", "appoint", ownerField(guardian, "did"))
	h.OK("", "identity", "guardian", "appoint", ownerField(guardian, "did"), "--agent")
	first := ownerField(h, "did")
	askNote(h, "marker-1")
	h.OK("", "identity", "rotate")
	askNote(h, "marker-2")
	h.OK("", "identity", "rotate", "--agent")
	said := recoverThrough(h, guardian, "--agent").Stderr + recoverThrough(h, guardian).Stderr
	askNote(h, "marker-3")
	shown := h.OK("", "audit", "show", "--payloads")
	if strings.Count(shown, "marker-") != 3 || strings.Contains(said, "no longer be opened") {
		t.Errorf("with the vault open: %s%s", said, shown)
	}

	// Now the passphrase is lost, and the vault with it.
	must.Do(t, os.Remove(h.PassphraseFile))
	h.PassphraseFile = must.Save(t, "file", "another passphrase for tests\n")
	if said := recoverThrough(h, guardian).Stderr; !strings.Contains(said, "entries 3 to 9 can no longer be opened") {
		t.Errorf("the recovery said: %s", said)
	}
	h.OK("", "approve", "--yes", askNote(h, "marker-4"))
	if shown := h.Run("", "audit", "show", "--payloads").Stdout; strings.Count(shown, "marker-") != 1 {
		t.Errorf("with a new vault: %s", shown)
	}
	h.OK("", "audit", "replay", "--key", first)
}

func TestAQuorumThroughTheCommands(t *testing.T) {
	t.Parallel()
	h, second, outsider := chittest.Init(t, ""), chittest.Init(t, ""), chittest.Init(t, "")
	policy := chittest.Thresholds + "quorum:\n  threshold: 2\n  approvers:\n"
	for _, approver := range []*chittest.Home{h, second} {
		policy += "    " + ownerField(approver, "motebit_id") + ": " + ownerField(approver, "did") + "\n"
	}
	h.OK("", "policy", "seal", must.Save(t, "file", policy))
	id := askNote(h, "x")
	if out := h.Exits(0, "", "approve", id, "--yes"); !strings.Contains(out.Stderr, "needs 1 more") {
		t.Error(out)
	}
	h.Exits(2, "", "approve", id, "--yes")
	if askNote(h, "x") != id {
		t.Error("the same call got another approval")
	}
	draft := h.OK("", "approve", id, "--draft")
	h.Exits(2, "", "approve", "--signed", must.Save(t, "file", outsider.OK(draft, "sign", "approval")))
	h.Exits(2, "", "approve", "--signed", must.Save(t, "file", h.Run(draft, "sign", "approval", "--as", "agent").Stdout))
	h.OK("", "approve", "--signed", must.Save(t, "file", second.OK(draft, "sign", "approval")))
	h.OK(`{"tool":"note","args":{"text":"x"}}`, "gate")
	askNote(h, "x")
	h.OK("", "audit", "replay")
}
