package gate_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chit/chit"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/custody"
	"github.com/chit/chit/test/kit"
)

func TestALogVerifiesFromItsFirstKeyAndNamesARetiredOne(t *testing.T) {
	guardian := custody.Generate()
	for name, change := range map[string]func(*world){
		"owner rotated":   func(w *world) { w.owner.rotate() },
		"owner recovered": func(w *world) { w.owner.recover(guardian) },
		"agent rotated":   func(w *world) { w.agent.rotate() },
		"agent recovered": func(w *world) { w.agent.recover(guardian) },
		"agent replaced":  func(w *world) { w.agent = newParty() },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, usualPolicy)
			w.owner.appoint(guardian)
			w.agent.appoint(guardian)
			must(w.seal(""))
			w.grant("write", time.Hour, nil)
			w.approve(pay("a", 1))
			first, firstFile, oldAgent, early := w.owner.key.PublicKey(), w.owner.text(), w.agent.key, w.ends()
			change(w)
			must(w.seal(""))
			// The gate that was running carries on, but nothing given under the old key does.
			w.expect(call("write", ""), "ask no_grant")
			w.expect(pay("a", 1), "ask no_grant")
			w.burst(70)
			w.fill(80)
			w.restart()
			w.approve(pay("a", 1))
			w.expect(pay("a", 1), "allow approved")
			w.sound()
			for _, o := range []chit.Options{
				{Keys: []string{first.DID()}}, {Keys: []string{w.owner.key.PublicKey().DID()}}, {Signer: w.owner.file.ID},
				{Identities: [][]byte{firstFile}}, {Identities: [][]byte{w.owner.text()}}, {Checkpoint: early[0]},
			} {
				wantResult(t, verifyPath(w.path("log"), o), check.Verified, "")
			}
			if strings.HasPrefix(name, "agent") {
				w.forge(oldAgent, allowed("search", identity.Read), w.now().UnixMilli())
				wantResult(t, w.verify(), check.Invalid, "retired")
				w.refusesToStart("retired")
			}
		})
	}
}

// A user has a home made by chit init, and works on it with commands alone.
type user struct {
	t               *testing.T
	dir, passphrase string
}

func newUser(t *testing.T) user {
	dir, passphrase := kit.NewHome(t)
	return user{t, dir, passphrase}
}

func (u user) run(stdin string, args ...string) kit.Outcome {
	return kit.Run(u.t, stdin, append([]string{"--home", u.dir, "--passphrase-file", u.passphrase}, args...)...)
}

func (u user) exits(status int, stdin string, args ...string) kit.Outcome {
	u.t.Helper()
	out := u.run(stdin, args...)
	if out.Status != status {
		u.t.Fatalf("%q: want exit %d: %s", args, status, out)
	}
	return out
}

func (u user) ok(stdin string, args ...string) string {
	u.t.Helper()
	return u.exits(0, stdin, args...).Stdout
}

func (u user) owner(member string) string {
	return got(canon.Parse([]byte(u.ok("", "identity", "show", "--json")))).Get("owner").Doc().Text(member)
}

func (u user) save(text string) string {
	path := filepath.Join(u.t.TempDir(), "file")
	write(path, []byte(text))
	return path
}

func (u user) ask(marker string) string {
	return got(canon.Parse([]byte(u.exits(3, `{"tool":"note","args":{"text":"`+marker+`"}}`, "gate").Stdout))).Text("approval")
}

func (u user) recover(guardian user, flags ...string) kit.Outcome {
	request := u.ok("", append([]string{"identity", "recover", "request"}, flags...)...)
	return u.exits(0, guardian.ok(request, "identity", "guardian", "sign", "-", "--yes"), "identity", "recover", "finish", "-")
}

func TestOldPayloadsOpenAfterRotationsAndARecoverySaysWhichCannot(t *testing.T) {
	t.Parallel()
	u, guardian := newUser(t), newUser(t)
	u.ok("", "identity", "guardian", "appoint", guardian.owner("did"))
	u.ok("", "identity", "guardian", "appoint", guardian.owner("did"), "--agent")
	first := u.owner("did")
	u.ask("marker-1")
	u.ok("", "identity", "rotate")
	u.ask("marker-2")
	u.ok("", "identity", "rotate", "--agent")
	said := u.recover(guardian, "--agent").Stderr + u.recover(guardian).Stderr
	u.ask("marker-3")
	if shown := u.ok("", "audit", "show", "--payloads"); strings.Count(shown, "marker-") != 3 || strings.Contains(said, "no longer be opened") {
		t.Errorf("with the vault open: %s%s", said, shown)
	}

	// Now the passphrase is lost, and the vault with it.
	must(os.Remove(u.passphrase))
	u.passphrase = u.save("another passphrase for tests\n")
	if said := u.recover(guardian).Stderr; !strings.Contains(said, "entries 3 to 9 can no longer be opened") {
		t.Errorf("the recovery said: %s", said)
	}
	u.ok("", "approve", "--yes", u.ask("marker-4"))
	if shown := u.run("", "audit", "show", "--payloads").Stdout; strings.Count(shown, "marker-") != 1 {
		t.Errorf("with a new vault: %s", shown)
	}
	u.ok("", "audit", "replay", "--key", first)
}

func TestAQuorumThroughTheCommands(t *testing.T) {
	t.Parallel()
	u, second, outsider := newUser(t), newUser(t), newUser(t)
	policy := thresholds + "quorum:\n  threshold: 2\n  approvers:\n"
	for _, approver := range []user{u, second} {
		policy += "    " + approver.owner("motebit_id") + ": " + approver.owner("did") + "\n"
	}
	u.ok("", "policy", "seal", u.save(policy))
	id := u.ask("x")
	if out := u.exits(0, "", "approve", id, "--yes"); !strings.Contains(out.Stderr, "needs 1 more") {
		t.Error(out)
	}
	u.exits(2, "", "approve", id, "--yes")
	if u.ask("x") != id {
		t.Error("the same call got another approval")
	}
	draft := u.ok("", "approve", id, "--draft")
	u.exits(2, "", "approve", "--signed", u.save(outsider.ok(draft, "sign", "approval")))
	u.exits(2, "", "approve", "--signed", u.save(u.run(draft, "sign", "approval", "--as", "agent").Stdout))
	u.ok("", "approve", "--signed", u.save(second.ok(draft, "sign", "approval")))
	u.ok(`{"tool":"note","args":{"text":"x"}}`, "gate")
	u.ask("x")
	u.ok("", "audit", "replay")
}
