package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
)

func TestSuggestedRulesNameNobodyAndQuoteNoFreeText(t *testing.T) {
	h := chittest.Init(t, supportPolicy+"mode: observe\n")
	h.OK(`{"tool":"look_up","args":{"customer":["ada@mail.example", "cus_8H", 4471]}}
{"tool":"send_email","args":{"to":"Ada <ADA@mail.example>"}}
{"tool":"tag","args":{"who":"cus_8H"}}
{"tool":"flag","args":{"who":4471}}
{"tool":"query","args":{"sql":"select 1 from t where name = 'Lovelace'"}}
{"tool":"close","args":{"status":"on hold"}}`, "gate")
	out := h.Exits(0, "", "policy", "suggest", "--from-log")
	must.Contain(t, out.Stdout, "one_of: [on hold]")
	must.Contain(t, out.Stderr, "send_email is left to ask: to names people", "query is left to ask: sql holds free text")
	for _, private := range []string{"ada@", "cus_8h", "4471", "lovelace"} {
		if strings.Contains(strings.ToLower(out.Stdout), private) {
			t.Errorf("%s is in\n%s", private, out.Stdout)
		}
	}
}

func TestErasingAPersonNamesWhatStillMentionsThem(t *testing.T) {
	h := chittest.Init(t, supportPolicy)
	const calls = `{"tool":"look_up","args":{"customer":"ada@mail.example"}}
{"tool":"run_sql","args":{"query":"select 1 where to = 'ADA@mail.example'"},"session":"s1"}
{"tool":"run_sql","args":{"query":"nevada@mail.example"}}
{"tool":"run_sql","args":{"query":"to:\nada@mail.example"}}`
	h.OK(calls, "gate")
	h.OK("", "policy", "seal", "--new-log", "--yes")
	h.OK(calls, "gate")
	said := h.Exits(0, "", "erase", "--subject", "ada@mail.example", "--yes").Stderr
	retired := filepath.Base(must.Get(filepath.Glob(h.Path("retired", "*")))[0])
	must.Contain(t, said, "`chit erase 3 5`", "`chit erase --retired "+retired+" 3 5`")
	must.Contain(t, h.Exits(2, "", "erase", "--subject", "nevada@mail.example", "--yes").Stderr, "`chit erase 4`", "no call in the home")

	h.OK(`{"tool":"look_up","args":{"customer":"bob"}}`, "gate")
	if said := h.Exits(0, "", "erase", "--subject", "bob", "--yes").Stderr; strings.Count(said, "\n") != 1 {
		t.Errorf("nothing else mentions him, but it said %s", said)
	}
}

func TestErasingSaysWhatIsLeftAndHowToCheckIt(t *testing.T) {
	h := chittest.Init(t, supportPolicy)
	h.OK(`{"tool":"look_up","args":{"customer":"bob"}}`, "gate")
	out := h.Exits(0, "", "erase", "--subject", "bob", "--yes")
	must.Contain(t, out.Stderr, "earlier backups", "--identity "+h.Path("agent.md"))
	h.OK(out.Stdout, "verify", "-", "--identity", h.Path("agent.md"))
}

func TestTheOwnerSeesSendersByName(t *testing.T) {
	h := chittest.Init(t, supportPolicy)
	h.OK("", "grant", "issue", "--scope", "refund", "--for", "bot", "--max-micro", "$5")
	h.Says(0, "refund for bot", "grant", "list")
	backup := filepath.Join(t.TempDir(), "chit.backup")
	h.OK("", "backup", "-o", backup)
	h.Says(0, "+ senders.bot: ", "restore", backup, "--no-keyring", "--home", filepath.Join(t.TempDir(), "again"))

	must.Write(t, h.Path("policy.yaml"), strings.ReplaceAll(supportPolicy, "bot", "other"))
	if listed := h.OK("", "grant", "list"); strings.Contains(listed, "other") || !strings.Contains(listed, "refund for ") {
		t.Errorf("an edit of the draft renamed the sender: %s", listed)
	}
}

func TestSealingSaysThatWaitingCallsEnd(t *testing.T) {
	h := chittest.Init(t, supportPolicy)
	h.Exits(3, `{"tool":"deploy"}`, "gate")
	h.Says(0, "`chit approvals` lists (1)", "policy", "seal", "--yes")
	if said := h.Exits(0, "", "policy", "seal", "--yes").Stderr; strings.Contains(said, "approvals") {
		t.Errorf("nothing waits, but it said %s", said)
	}
}

func TestALogThatFollowsAnotherIsNotTakenForTheWholeHistory(t *testing.T) {
	h := chittest.Init(t, supportPolicy)
	h.OK(`{"tool":"search"}`, "gate")
	h.OK("", "policy", "seal", "--new-log", "--yes")
	bundle := filepath.Join(t.TempDir(), "bundle.zip")
	h.Says(0, "a retired log is left out", "audit", "export", "-o", bundle)
	h.Says(0, "a retired log is left out", "audit", "export", "--csv")
	said, err := exec.CommandContext(t.Context(), chittest.Program(t, "chit-verify"), "show", bundle, "--tool", "search").CombinedOutput()
	must.Do(t, err)
	must.Contain(t, string(said), "it follows the log chit/")

	_, earlier, _ := strings.Cut(h.Exits(0, "", "audit", "show", "--tool", "search").Stderr, "name it as LOG: ")
	h.OK("", "audit", "export", strings.TrimSpace(earlier), "-o", bundle)
	h.Says(0, "search, R0_READ", "audit", "show", bundle)
}

func TestSealingShowsTheOwnersChangesAndNotThePresets(t *testing.T) {
	h := chittest.Init(t, "")
	const head = "max_risk_auto: R1_DRAFT\ndeny_above: R4_MONEY\n"
	for _, step := range []struct{ draft, want string }{
		{"presets: [coding]\nfiles: {read: {deny: [a.db]}}", "+ files.read.deny: \"a.db\"\n"},
		{"files: {read: {deny: [.env]}}", "- files.read.deny: \"a.db\"\n- presets: [\"coding@3\"], with all its rules\n"},
		{"presets: [coding]\ntools: {Task: {risk: R0_READ}}",
			"+ presets: [\"coding@3\"], with all its rules\n+ tools.Task: {\"risk\":\"R0_READ\"}\n"},
	} {
		must.Write(t, h.Path("policy.yaml"), head+step.draft)
		if got := h.Exits(0, "", "policy", "seal", "--yes").Stderr; got != step.want {
			t.Errorf("%s\nshows\n%s", step.draft, got)
		}
	}
}

func TestARuleThatThePresetTakesOverIsNotShownAsOnlyGone(t *testing.T) {
	const head = "max_risk_auto: R1_DRAFT\ndeny_above: R4_MONEY\n"
	h := chittest.Init(t, head+"tools: {Bash: {risk: R3_EXECUTE}}")
	must.Write(t, h.Path("policy.yaml"), head+"presets: [coding]")
	h.Says(0, "- tools.Bash: {\"risk\":\"R3_EXECUTE\"}\n+ tools.Bash: the preset's rule\n", "policy", "seal", "--yes")
}

func TestAGrantTakesDollarsAndACallWithNoAmountShowsNone(t *testing.T) {
	h := chittest.Init(t, supportPolicy)
	h.OK("", "grant", "issue", "--scope", "refund", "--for", "bot", "--max-micro", "$1,000", "--per-call-micro", "$2.50")
	h.Says(0, "$0.00 of $1000.00, $2.50 a call", "grant", "list")
	h.Says(2, "dollars in quotes", "grant", "issue", "--scope", "refund", "--max-micro", "2.50")
	h.Exits(3, `{"tool":"deploy"}`, "gate")
	h.Says(0, "R3_EXECUTE  -  ", "approvals")
}

func TestTheHooksSettingsAreKeptFromGit(t *testing.T) {
	must.Have(t, "git")
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", "")
	project := t.TempDir()
	git := func(args ...string) string {
		return string(must.Get(exec.CommandContext(t.Context(), "git", append([]string{"-C", project}, args...)...).Output()))
	}
	git("init", "-q")
	settings := filepath.Join(project, "sub", localSettings)
	must.Do(t, os.MkdirAll(filepath.Dir(settings), 0o700))
	must.Write(t, settings, "{}")
	must.Do(t, keepFromGit(t.Context(), settings))
	must.Do(t, keepFromGit(t.Context(), settings))
	rules := string(must.Read(t, filepath.Join(project, ".git", "info", "exclude")))
	if status := git("status", "--porcelain"); status != "" || strings.Count(rules, localSettings) != 1 {
		t.Errorf("git sees %q, under the rules\n%s", status, rules)
	}
	must.Do(t, keepFromGit(t.Context(), filepath.Join(t.TempDir(), localSettings)))
}
