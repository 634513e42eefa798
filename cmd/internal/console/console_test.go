package console

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chit/chit"
	"github.com/chit/chit/audit"
	"github.com/chit/chit/audit/bundle"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/passkey/passkeytest"
)

func TestAnInvitationIsOneUseAndExpires(t *testing.T) {
	v := newVisitor(t, chittest.New(t, testPolicy))
	v.refused("invitation", object{"token": ""}, "bad-invitation")
	replaced, late := v.enrolment(v.invite()), v.enrolment(v.invite())
	v.refused("enrol", replaced, "bad-invitation")
	v.Advance(InvitationLifetime + time.Second)
	v.refused("enrol", late, "bad-invitation")

	token := v.invite()
	v.Flags = 0x01
	v.refused("enrol", v.enrolment(token), "bad-passkey")
	v.Flags = 0x05
	request := v.enrolment(token)
	code := v.ok("enrol", request).Text("code")
	v.refused("enrol", request, "bad-invitation")
	v.refused("sign-in", v.signInRequest(), "not-an-approver")

	offered := Invitations(homedir.Dir(v.Dir), v.Now())[0]
	if !offered.HasCode(strings.ToLower(strings.ReplaceAll(code, "-", " "))+"\r\n") || offered.HasCode(code[:14]) || offered.HasCode("") {
		t.Errorf("the code %s is not matched as it should be", code)
	}
	offered.Key = passkeytest.New(t, testOrigin).Key()
	if offered.HasCode(code) {
		t.Error("the approver's code confirms a key that was swapped in the home")
	}
}

func TestSignInRefusesReplaysOtherOriginsAndOtherKeys(t *testing.T) {
	v := newApprover(t)
	request, late := v.signInRequest(), v.signInRequest()
	v.ok("sign-in", request)
	v.refused("sign-in", request, "replayed")
	v.refused("sign-in", object{"credential": v.Credential, "assertion": v.Assert(make([]byte, 56))}, "bad-challenge")
	v.Advance(challengeLifetime + time.Second)
	v.refused("sign-in", late, "expired")

	v.header = "https://other.example"
	v.refused("challenge", nil, "wrong-origin")
	v.refused("disarm", nil, "wrong-origin")
	v.header, v.Origin = testOrigin, testOrigin+":8443"
	v.refused("sign-in", v.signInRequest(), "wrong-origin")
	v.Origin, v.Private = testOrigin, passkeytest.New(t, testOrigin).Private
	v.refused("sign-in", v.signInRequest(), "bad-assertion")
}

func TestASessionEnds(t *testing.T) {
	v := newApprover(t)
	id := v.Decide(chittest.Call("deploy", "")).Approval
	v.Advance(sessionLifetime + time.Second)
	for _, route := range []string{"overview", "disarm", "calls/" + id, "calls/" + id + "/draft", "calls/" + id + "/answer"} {
		v.fails(route, nil, "signed-out")
	}
	v.signIn()
	v.ok("sign-out", nil)
	v.fails("overview", nil, "signed-out")

	v.signIn()
	route, assertion := v.sign(v.Decide(chittest.Call("deploy", "")), "approved")
	v.Seal(testPolicy)
	v.refused(route, assertion, "removed")
	v.refused("sign-in", v.signInRequest(), "not-an-approver")
}

func TestAttemptsAreLimitedByAddress(t *testing.T) {
	v := newApprover(t)
	v.Freeze(v.Now())
	v.from = "[2001:db8::1]:1"
	for range refusalRate {
		v.fails("invitation", object{"token": "guess"}, "bad-invitation")
	}
	v.from = "[2001:db8::2]:2"
	v.fails("invitation", object{"token": "guess"}, "rate-limited")
	v.signIn()
	for range requestBurst {
		v.post("challenge", nil)
	}
	v.fails("challenge", nil, "rate-limited")
	v.ok("overview", nil)
	v.from = "192.0.2.2:1"
	v.signIn()
}

func TestAPasskeysAnswerOutlivesARotationAndAnErasureInABundle(t *testing.T) {
	v := newApprover(t)
	refund, deploy := chittest.Call("refund", `{"cents":12050,"customer":"c1"}`), chittest.Call("deploy", "")
	used := v.Decide(refund)
	v.ok(v.sign(used, "approved"))
	v.Expect(refund, "allow approved")
	v.ok(v.sign(v.Decide(deploy), "approved"))
	must.Get(v.Gate().Erase(t.Context(), []int64{used.Index}, v.PayloadKeys()))
	v.Advance(time.Second)
	v.Owner.Rotate("routine")
	v.Seal("")
	v.Expect(deploy, "ask no_grant")

	var file bytes.Buffer
	if made := must.Get(bundle.Export(&file, audit.Folder(v.Log()), bundle.Options{})); made.Approvals != 2 {
		t.Errorf("the export counts %d answers", made.Approvals)
	}
	chittest.ExpectVerdict(t, "verified", file.Bytes(), chit.Options{At: v.Now()})
	v.ExpectReplay()
}

func TestAnAssertionAnswersOneCallOnce(t *testing.T) {
	v := newApprover(t)
	refund, deploy := chittest.Call("refund", `{"cents":12050,"customer":"c1"}`), chittest.Call("deploy", "")
	asked, other := v.Decide(refund), v.Decide(deploy)
	v.refused("calls/"+asked.Approval+"/draft", object{"verdict": "approved", "args_hash": "00"}, "not-allowed")
	route, assertion := v.sign(asked, "approved")
	v.ok(route, assertion)
	v.refused(route, assertion, "replayed")
	otherRoute, _ := v.sign(other, "approved")
	v.refused(otherRoute, assertion, "not-recorded")
	v.Expect(refund, "allow approved")

	route, assertion = v.sign(other, "approved")
	v.Advance(challengeLifetime + time.Second)
	v.refused(route, assertion, "expired")
	v.ok(v.sign(other, "denied"))
	v.Expect(deploy, "deny owner_denied")

	got := string(v.ok("overview", nil).Value())
	for _, want := range []string{`"spent":"$120.50"`, `"limit":"$2000.00"`, `"by":["ana"]`, `"waiting":[]`} {
		if !strings.Contains(got, want) {
			t.Errorf("the overview lacks %s: %s", want, got)
		}
	}
	v.ok("disarm", nil)
	v.Expect(deploy, "deny disarmed")
	if totals := v.ExpectReplay(); totals.Approvals != 2 {
		t.Errorf("the replay counts %d answers", totals.Approvals)
	}
}

func TestWhatCannotBeShownWholeCanOnlyBeDenied(t *testing.T) {
	v := newApprover(t)
	for i, c := range []struct{ tool, args, want string }{
		{"refund", `{"cents":50001,"customer":"c1"}`, "up to $500.00"},
		{"deploy", `{"a":"` + strings.Repeat("x", maxShownBytes) + `"}`, "too long"},
		{"deploy", `{"a":[` + strings.Repeat("0,", maxShownRows) + `0]}`, "too long"},
		{"deploy", `{"swapped":true}`, "cannot be opened"},
		{"unseal", `{"pin":"hush"}`, "secret session"},
	} {
		asked := v.Decide(chittest.Call(c.tool, c.args))
		if c.want == "cannot be opened" {
			harmless := v.Decide(chittest.Call("deploy", `{"harmless":true}`))
			must.Do(t, os.Rename(v.Path("waiting", harmless.Approval), v.Path("waiting", asked.Approval)))
		}
		call := v.ok("calls/"+asked.Approval, nil)
		if !strings.Contains(call.Text("cannot_approve"), c.want) || call.Has("args") != (i == 0) {
			t.Errorf("want %q: %.400s", c.want, call.Value())
		}
		v.refused("calls/"+asked.Approval+"/draft", object{"verdict": "approved", "args_hash": call.Text("args_hash")}, "not-allowed")
		v.ok(v.sign(asked, "denied"))
	}
}

func TestACallIsHiddenOnceItsSessionIsSecret(t *testing.T) {
	v := newApprover(t)
	request := chittest.Call("deploy", `{"pin":"hush"}`)
	request.Session = "s9"
	asked := v.Decide(request)
	must.Get(v.Gate().SetSensitivity(t.Context(), v.Owner.Key, "s9", identity.Secret))
	if call := v.ok("calls/"+asked.Approval, nil); call.Has("args") || !strings.Contains(call.Text("cannot_approve"), "secret") {
		t.Errorf("%s", call.Value())
	}
}

func TestHiddenCharactersAreNamed(t *testing.T) {
	for in, want := range map[string]text{
		"né 東京\n\tx":           {"né 東京\n\tx"},
		"a\u202eb\u200b":       {"a", "U+202E", "b", "U+200B", ""},
		"\r\u00a0\u3164":       {"", "U+000D", "", "U+00A0", "", "U+3164", ""},
		"\ufe0f\U000e0041\xff": {"", "U+FE0F", "", "U+E0041", "", "0xFF", ""},
	} {
		if got := reveal(in); !slices.Equal(got, want) {
			t.Errorf("%q: %q, want %q", in, got, want)
		}
	}
	rows, _ := readable(`{"a":[12345678901234567890.10,"1",{}],"b":"\ud800"}`)
	if len(rows) != 5 || !strings.HasPrefix(rows[1].Literal, "12345678901234567890.1") || rows[2].Text[0] != "1" || rows[3].Literal != "{}" ||
		len(rows[4].Text) == 1 && rows[4].Text[0] != "\ufffd" {
		t.Errorf("%+v", rows)
	}
}

func TestApproversOutlastEveryChangeToAHome(t *testing.T) {
	v := newVisitor(t, chittest.Init(t, testPolicy))
	v.Says(2, "no console has served", "approver", "invite", "ana")
	link := strings.TrimSpace(v.OK("", "approver", "invite", "ana", "--console-url", testOrigin))
	v.Says(2, "has not made a passkey", "approver", "add", "ana", "--code", "0")
	code := v.ok("enrol", v.enrolment(link[strings.Index(link, "#")+1:])).Text("code")
	v.Says(2, "not the code", "approver", "add", "ana", "--code", "0000-0000-0000-0000")
	must.Write(t, v.Path(homedir.DraftFile), testPolicy+"  smuggled: {risk: R0_READ}\n")
	v.Says(2, "tools.smuggled", "approver", "add", "ana", "--code", code)
	must.Write(t, v.Path(homedir.DraftFile), testPolicy)
	v.OK("", "approver", "add", "ana", "--code", code, "--max-amount", "500")
	v.Says(0, "up to R4_MONEY, $500.00 a call", "approver", "list")

	deploy := chittest.Call("deploy", "")
	works := func() {
		t.Helper()
		v.start()
		v.signIn()
		v.ok(v.sign(v.Decide(deploy), "approved"))
		v.Expect(deploy, "allow approved")
	}
	works()
	for _, change := range [][]string{
		{"identity", "rotate"}, {"identity", "rotate", "--agent"}, {"policy", "seal", "--new-log", "--yes"},
	} {
		v.OK("", change...)
		works()
	}
	v.OK("", "approve", "--yes", v.Decide(deploy).Approval) // the owner keeps a place after a rotation
	v.Expect(deploy, "allow approved")

	asked := v.Decide(chittest.Call("refund", `{"cents":1,"customer":"c1"}`))
	v.OK("", "erase", "--subject", "c1", "--yes")
	if reply := v.post("calls/"+asked.Approval, nil); reply.Has("args") {
		t.Errorf("the console shows what was erased: %s", reply.Value())
	}
	bundle, backup := filepath.Join(t.TempDir(), "bundle.zip"), filepath.Join(t.TempDir(), "backup")
	v.OK("", "audit", "export", "-o", bundle)
	v.OK("", "verify", bundle)
	v.OK("", "backup", "-o", backup)
	v.Restart()
	must.Do(t, os.RemoveAll(v.Dir))
	v.OK("", "restore", backup, "--no-keyring")
	v.OK("", "arm")
	works()

	v.Restart()
	segment := must.Get(filepath.Glob(filepath.Join(v.Log(), "*.jsonl")))[0]
	must.Do(t, os.Truncate(segment, must.Get(os.Stat(segment)).Size()-100))
	v.OK("", "repair", "--yes")
	v.OK("", "arm")
	deploy = chittest.Call("deploy", `{"after":"repair"}`)
	works()

	v.OK("", "approver", "remove", "ana")
	v.refused("overview", nil, "removed")
	v.Says(2, "would have fewer", "approver", "remove", "owner")
}
