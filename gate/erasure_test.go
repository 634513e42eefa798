package gate_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/test/kit"
)

// verified requires certificates to verify with nothing beside them, and the log to hold them and replay.
func (h *house) verified(certificates string) {
	h.Helper()
	h.chit(0, certificates, "verify", "--expect", "deletion-certificate", "-")
	h.chit(0, "", "verify", filepath.Join(h.dir, "log"))
	if totals := h.chit(0, "", "audit", "replay", "--json"); !strings.Contains(totals, fmt.Sprintf(`"erasures":%d`, strings.Count(certificates, "\n"))) {
		h.Errorf("the log does not hold the certificates:\n%s%s", certificates, totals)
	}
}

func TestAnErasedPayloadIsInNoFileEvenForTheOwner(t *testing.T) {
	h := newHouse(t)
	var lines strings.Builder
	for i := range 1500 { // two sessions that share commits, over two files
		lines.WriteString(request([]string{"gone", "kept"}[i%2], "search", fmt.Sprintf(`{"q":"%s-%d"}`, []string{"okapi", "lemur"}[i%2], i)))
	}
	h.chit(0, lines.String(), "gate")
	h.expect("automatic", `{"id":"c","session":"gone","tool":"chart","args":{"name":"narwhal"}}`)
	h.chit(0, `{"id":"c","result":"quokka"}`, "record")
	h.expect("no_grant", request("gone", "write", `{"text":"tapir"}`))
	erased := []string{"okapi", "narwhal", "quokka", "tapir"}
	h.holds(true, erased...)
	salt := regexp.MustCompile(`([0-9a-f]{32}) \{"text":"tapir"\}`).FindStringSubmatch(h.readable())[1]

	if out := kit.Run(t, "", "erase", "--session", "gone", "--home", h.dir); out.Status != 2 {
		t.Fatalf("erased without the passphrase: %s", out)
	}
	h.chit(2, "", "erase", "--session", "Gone")
	h.verified(h.chit(0, "", "erase", "--session", "gone"))
	h.holds(false, append(erased, salt)...)
	if kept := strings.Count(h.chit(0, "", "audit", "show", "--payloads", "--session", "kept"), "lemur"); kept != 750 {
		t.Errorf("%d of the other session's 750 payloads are left", kept)
	}
	if shown := h.chit(0, "", "audit", "show", "--payloads", "--json", "--session", "gone"); strings.Count(shown, `"certificate":{`) != 753 {
		t.Errorf("not every erased entry shows its certificate:\n%.2000s", shown)
	}
}

func TestErasingAnEntryTakesEveryCopyOfItsCall(t *testing.T) {
	h := newHouse(t)
	call := `{"id":"c","tool":"write","args":{"text":"okapi"}}`
	id := regexp.MustCompile(`"approval":"(\w+)"`).FindStringSubmatch(h.expect("no_grant", call))[1]
	h.chit(0, "", "approve", "--yes", id)
	h.chit(0, call+"\n"+request("", "search", `{"q":"lemur"}`), "gate")
	h.chit(0, `{"id":"c","result":"narwhal"}`, "record")
	h.chit(2, "", "erase", "3") // the approval
	h.chit(2, "", "erase", "99")
	h.verified(h.chit(0, "", "erase", "4"))
	h.holds(false, "okapi", "narwhal")
	h.holds(true, "lemur")
	if again := h.chit(0, "", "erase", "4"); again != "" {
		t.Errorf("certified twice: %s", again)
	}
}

func TestRetentionErasesWhatIsPastItAndNoMore(t *testing.T) {
	h := newHouse(t)
	h.chit(0, request("a", "search", `{"q":"lemur"}`)+request("b", "chart", `{"q":"okapi"}`), "gate")
	if early := h.chit(0, "", "retain"); early != "" {
		t.Fatal(early)
	}
	_, err := h.open(5).Decide(t.Context(), gate.Request{Tool: "chart", Session: "b", Args: []byte(`{"q":"tapir"}`)})
	h.check(err)
	certificates, err := h.open(11).Retain(t.Context())
	if h.check(err); len(certificates) != 1 {
		t.Fatalf("%d certificates", len(certificates))
	}
	h.verified(string(certificates[0]) + "\n")
	h.holds(false, "okapi")
	h.holds(true, "lemur", "tapir")

	over := filepath.Join(t.TempDir(), "over.yaml")
	h.check(os.WriteFile(over, []byte(strings.Replace(privacyPolicy, "medical: 10", "medical: 91", 1)), 0o600))
	h.chit(2, "", "policy", "seal", over)
}

func TestRetentionRunsWithoutADaemonAndReachesRetiredLogs(t *testing.T) {
	h := newHouse(t)
	h.chit(0, request("a", "search", `{"q":"lemur"}`)+request("b", "chart", `{"q":"okapi"}`), "gate")
	h.check(os.Remove(filepath.Join(h.dir, "high-water")))
	h.chit(0, "", "policy", "seal", "--yes", "--new-log")
	h.chit(0, request("b", "chart", `{"q":"tapir"}`), "gate")
	h.check(os.WriteFile(filepath.Join(h.dir, homedir.DraftFile), []byte(strings.Replace(privacyPolicy, "medical: 10", "medical: 0", 1)), 0o600))
	h.chit(0, "", "policy", "seal", "--yes")
	h.expect("automatic", request("a", "search", `{}`))
	h.holds(true, "lemur", "okapi", "tapir")

	earlier := time.Now().Add(-61 * time.Minute)
	h.check(os.Chtimes(filepath.Join(h.dir, "retained"), earlier, earlier))
	h.expect("automatic", request("a", "search", `{}`))
	h.holds(false, "okapi", "tapir")
	h.holds(true, "lemur")
	if last, err := os.Stat(filepath.Join(h.dir, "retained")); err != nil || time.Since(last.ModTime()) > time.Hour {
		t.Errorf("the run was not noted: %v", err)
	}
	h.chit(0, "", "audit", "replay")
}

func TestTheDaemonRunsRetentionUnattended(t *testing.T) {
	h := newHouse(t)
	h.chit(0, request("a", "search", `{"q":"lemur"}`)+request("b", "chart", `{"q":"okapi"}`), "gate")
	h.check(os.WriteFile(filepath.Join(h.dir, homedir.DraftFile), []byte(strings.Replace(privacyPolicy, "medical: 10", "medical: 0", 1)), 0o600))
	h.chit(0, "", "policy", "seal", "--yes")
	h.holds(true, "okapi")

	daemon := kit.Command(t, "daemon", "--home", h.dir, "--listen", "127.0.0.1:0")
	diagnostics, err := daemon.StderrPipe()
	h.check(err)
	h.check(daemon.Start())
	stop := func() { _ = daemon.Process.Kill() }
	defer time.AfterFunc(time.Minute, stop).Stop()
	lines := bufio.NewScanner(diagnostics)
	for lines.Scan() && !strings.Contains(lines.Text(), "retention") {
		t.Log(lines.Text())
	}
	stop()
	_ = daemon.Wait()
	h.holds(false, "okapi")
	h.holds(true, "lemur")
	certificate := regexp.MustCompile(`(?m)^ +(\{.*self_enforcement.*\n)`).FindStringSubmatch(h.chit(0, "", "audit", "show", "--payloads"))
	if certificate == nil {
		t.Fatal("the erased entry shows no certificate")
	}
	h.verified(certificate[1])
}

func TestAnInterruptedErasureFinishesOnTheNextRun(t *testing.T) {
	if _, err := exec.LookPath("strace"); err != nil {
		if os.Getenv("CI") != "" && runtime.GOOS == "linux" {
			t.Fatal(err)
		}
		t.Skip("strace is not installed")
	}
	h := newHouse(t)
	h.chit(0, request("gone", "search", `{"q":"okapi"}`)+request("kept", "search", `{"q":"lemur"}`), "gate")
	finished := 0
	// Each of these is reached once in an erasure, so strace can kill it just there.
	for _, step := range []struct{ call, path string }{
		{"fsync", "payloads/none/000000000000.next"}, {"rename", "erasure"}, {"rename", "payloads/none/000000000000"},
		{"pwrite64", "log/entries-000000000000.jsonl"}, {"fdatasync", "log/entries-000000000000.jsonl"}, {"unlink", "erasure"},
	} {
		copied := &house{T: t, dir: filepath.Join(t.TempDir(), "home"), pass: h.pass}
		h.check(exec.Command("cp", "-a", h.dir, copied.dir).Run())
		erase := kit.Command(t, "erase", "--session", "gone", "--home", copied.dir, "--passphrase-file", h.pass)
		killed := exec.Command("strace", append([]string{
			"-f", "-o", os.DevNull, "-P", filepath.Join(copied.dir, step.path), "-e", "inject=/^" + step.call + ":signal=KILL",
		}, erase.Args...)...)
		killed.Env = erase.Env
		if out, err := killed.CombinedOutput(); err == nil || killed.ProcessState.ExitCode() > 0 {
			t.Fatalf("%v: not killed: %v: %s", step, err, out)
		}
		// The next run needs no passphrase. Either nothing was promised, or it is kept.
		copied.expect("automatic", request("kept", "search", `{"q":"tapir"}`))
		if strings.Contains(copied.chit(0, "", "audit", "show"), "erased") {
			finished++
		} else {
			copied.holds(true, "okapi")
			copied.chit(0, "", "erase", "--session", "gone")
		}
		copied.holds(false, "okapi")
		copied.holds(true, "lemur", "tapir")
		copied.chit(0, "", "audit", "replay")
	}
	if finished != 4 {
		t.Errorf("%d erasures were finished by the next run; want the 4 that were killed after their intent was saved", finished)
	}
}
