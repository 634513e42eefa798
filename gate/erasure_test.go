package gate_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/must"
)

// expectCertified requires certificates to verify under the agent's id, and the log to hold them and replay.
func expectCertified(h *chittest.Home, certificates string) {
	h.T.Helper()
	h.OK(certificates, "verify", "--expect", "deletion-certificate", "--identity", h.Path("agent.md"), "-")
	if strings.Contains(certificates, "did:key:") {
		h.T.Errorf("Motebit looks for the id, not for a did:key: %s", certificates)
	}
	h.OK("", "verify", h.Path("log"))
	totals := h.OK("", "audit", "replay", "--json")
	if !strings.Contains(totals, fmt.Sprintf(`"erasures":%d`, strings.Count(certificates, "\n"))) {
		h.T.Errorf("the log does not hold the certificates:\n%s%s", certificates, totals)
	}
}

func TestAnErasedPayloadIsInNoFileEvenForTheOwner(t *testing.T) {
	h := newPrivacyHome(t)
	var lines strings.Builder
	for i := range 1500 { // two sessions that share commits, over two files
		lines.WriteString(request([]string{"gone", "kept"}[i%2], "search", fmt.Sprintf(`{"q":"%s-%d"}`, []string{"okapi", "lemur"}[i%2], i)))
	}
	h.OK(lines.String(), "gate")
	expectReason(h, "automatic", `{"id":"c","session":"gone","tool":"chart","args":{"name":"narwhal"}}`)
	h.OK(`{"id":"c","result":"quokka"}`, "record")
	expectReason(h, "no_grant", request("gone", "write", `{"text":"tapir"}`))
	erased := []string{"okapi", "narwhal", "quokka", "tapir"}
	expectReadable(h, true, erased...)
	salt := regexp.MustCompile(`([0-9a-f]{32}) \{"text":"tapir"\}`).FindStringSubmatch(readable(h))[1]

	if out := chittest.Run(t, "", "erase", "--session", "gone", "--home", h.Dir); out.Status != 2 {
		t.Fatalf("erased without the passphrase: %s", out)
	}
	h.Exits(2, "", "erase", "--session", "Gone")
	expectCertified(h, h.OK("", "erase", "--session", "gone"))
	expectReadable(h, false, append(erased, salt)...)
	if kept := strings.Count(h.OK("", "audit", "show", "--payloads", "--session", "kept"), "lemur"); kept != 750 {
		t.Errorf("%d of the other session's 750 payloads are left", kept)
	}
	if shown := h.OK("", "audit", "show", "--payloads", "--json", "--session", "gone"); strings.Count(shown, `"certificate":{`) != 753 {
		t.Errorf("not every erased entry shows its certificate:\n%.2000s", shown)
	}
}

func TestErasingAnEntryTakesEveryCopyOfItsCall(t *testing.T) {
	h := newPrivacyHome(t)
	call := `{"id":"c","tool":"write","args":{"text":"okapi"}}`
	id := regexp.MustCompile(`"approval":"(\w+)"`).FindStringSubmatch(expectReason(h, "no_grant", call))[1]
	h.OK("", "approve", "--yes", id)
	h.OK(call+"\n"+request("", "search", `{"q":"lemur"}`), "gate")
	h.OK(`{"id":"c","result":"narwhal"}`, "record")
	h.Exits(2, "", "erase", "3") // the approval
	h.Exits(2, "", "erase", "99")
	expectCertified(h, h.OK("", "erase", "4"))
	expectReadable(h, false, "okapi", "narwhal")
	expectReadable(h, true, "lemur")
	if again := h.OK("", "erase", "4"); again != "" {
		t.Errorf("certified twice: %s", again)
	}
}

func TestRetentionErasesWhatIsPastItAndNoMore(t *testing.T) {
	h := newPrivacyHome(t)
	h.OK(request("a", "search", `{"q":"lemur"}`)+request("b", "chart", `{"q":"okapi"}`), "gate")
	if early := h.OK("", "retain"); early != "" {
		t.Fatal(early)
	}
	const day = 24 * time.Hour
	h.Advance(5 * day)
	h.Decide(gate.Request{Tool: "chart", Session: "b", Args: []byte(`{"q":"tapir"}`)})
	h.Restart()
	h.Advance(6 * day)
	certificates, err := h.Gate().Retain(t.Context())
	must.Do(t, err)
	if len(certificates) != 1 {
		t.Fatalf("%d certificates", len(certificates))
	}
	expectCertified(h, string(certificates[0])+"\n")
	expectReadable(h, false, "okapi")
	expectReadable(h, true, "lemur", "tapir")

	over := filepath.Join(t.TempDir(), "over.yaml")
	must.Do(t, os.WriteFile(over, []byte(strings.Replace(privacyPolicy, "medical: 10", "medical: 91", 1)), 0o600))
	h.Exits(2, "", "policy", "seal", over)
}

func TestRetentionRunsWithoutADaemonAndReachesRetiredLogs(t *testing.T) {
	h := newPrivacyHome(t)
	h.OK(request("a", "search", `{"q":"lemur"}`)+request("b", "chart", `{"q":"okapi"}`), "gate")
	h.OK("", "policy", "seal", "--yes", "--new-log")
	h.OK(request("b", "chart", `{"q":"tapir"}`), "gate")
	must.Do(t, os.WriteFile(h.Path(homedir.DraftFile), []byte(strings.Replace(privacyPolicy, "medical: 10", "medical: 0", 1)), 0o600))
	h.OK("", "policy", "seal", "--yes")
	expectReason(h, "automatic", request("a", "search", `{}`))
	expectReadable(h, true, "lemur", "okapi", "tapir")

	earlier := time.Now().Add(-61 * time.Minute)
	must.Do(t, os.Chtimes(h.Path("retained"), earlier, earlier))
	expectReason(h, "automatic", request("a", "search", `{}`))
	expectReadable(h, false, "okapi", "tapir")
	expectReadable(h, true, "lemur")
	if last, err := os.Stat(h.Path("retained")); err != nil || time.Since(last.ModTime()) > time.Hour {
		t.Errorf("the run was not noted: %v", err)
	}
	h.OK("", "audit", "replay")
}

func TestTheDaemonRunsRetentionUnattended(t *testing.T) {
	h := newPrivacyHome(t)
	h.OK(request("a", "search", `{"q":"lemur"}`)+request("b", "chart", `{"q":"okapi"}`), "gate")
	must.Do(t, os.WriteFile(h.Path(homedir.DraftFile), []byte(strings.Replace(privacyPolicy, "medical: 10", "medical: 0", 1)), 0o600))
	h.OK("", "policy", "seal", "--yes")
	expectReadable(h, true, "okapi")

	daemon := chittest.Command(t, "daemon", "--home", h.Dir, "--listen", "127.0.0.1:0")
	diagnostics, err := daemon.StderrPipe()
	must.Do(t, err)
	must.Do(t, daemon.Start())
	stop := func() { _ = daemon.Process.Kill() }
	defer time.AfterFunc(time.Minute, stop).Stop()
	lines := bufio.NewScanner(diagnostics)
	for lines.Scan() && !strings.Contains(lines.Text(), "retention") {
		t.Log(lines.Text())
	}
	stop()
	_ = daemon.Wait()
	expectReadable(h, false, "okapi")
	expectReadable(h, true, "lemur")
	certificate := regexp.MustCompile(`(?m)^ +(\{.*self_enforcement.*\n)`).FindStringSubmatch(h.OK("", "audit", "show", "--payloads"))
	if certificate == nil {
		t.Fatal("the erased entry shows no certificate")
	}
	expectCertified(h, certificate[1])
}

func TestAnInterruptedErasureFinishesOnTheNextRun(t *testing.T) {
	must.Have(t, "strace")
	h := newPrivacyHome(t)
	h.OK(request("gone", "search", `{"q":"okapi"}`)+request("kept", "search", `{"q":"lemur"}`), "gate")
	finished := 0
	// Each of these is reached once in an erasure, so strace can kill it just there.
	for _, step := range []struct{ call, path string }{
		{"fsync", "payloads/none/000000000000.next"}, {"rename", "erasure"}, {"rename", "payloads/none/000000000000"},
		{"pwrite64", "log/entries-000000000000.jsonl"}, {"fdatasync", "log/entries-000000000000.jsonl"}, {"unlink", "erasure"},
	} {
		copied := h.Copy(t)
		erase := copied.Command("erase", "--session", "gone")
		killed := exec.Command("strace", append([]string{
			"-f", "-o", os.DevNull, "-P", copied.Path(step.path), "-e", "inject=/^" + step.call + ":signal=KILL",
		}, erase.Args...)...)
		killed.Env = erase.Env
		if out, err := killed.CombinedOutput(); err == nil || killed.ProcessState.ExitCode() > 0 {
			t.Fatalf("%v: not killed: %v: %s", step, err, out)
		}
		// The next run needs no passphrase. Either nothing was promised, or it is kept.
		expectReason(copied, "automatic", request("kept", "search", `{"q":"tapir"}`))
		if strings.Contains(copied.OK("", "audit", "show"), "erased") {
			finished++
		} else {
			expectReadable(copied, true, "okapi")
			copied.OK("", "erase", "--session", "gone")
		}
		expectReadable(copied, false, "okapi")
		expectReadable(copied, true, "lemur", "tapir")
		copied.OK("", "audit", "replay")
	}
	if finished != 4 {
		t.Errorf("%d erasures were finished by the next run; want the 4 that were killed after their intent was saved", finished)
	}
}
