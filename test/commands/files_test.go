package commands_test

import (
	"os"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/facts"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
)

func (s *site) refusesTheWaysRound(p *governance.SealedPolicy) {
	expect := func(r gate.Request, want string) {
		f, rule := governance.Facts{Tool: r.Tool, Sender: policy.LocalSender}, p.Rule(r.Tool)
		at := facts.Site{Policy: p, Dir: r.Dir, Project: r.Project, Home: s.Dir, Protect: r.Protect}
		facts.Reader{Path: at.Path}.Read(&f, &rule, r.Args)
		at.Read(&f, &rule, r.Args, false)
		if got := governance.Decide(p, governance.NewState(), &f, 0); string(got.Decision)+" "+string(got.Reason) != want {
			s.T.Errorf("%s %s: %v, want %s", r.Tool, r.Args, got, want)
		}
	}
	const refused = "deny path_refused"
	for _, path := range []string{".npmrc", ".pypirc", ".pgpass", ".vault-token", ".claude.json", ".bash_history", ".local/share/keyrings/a",
		"bot.token", ".ſsh/id", "SSH~1/id", ".ssh./id", ".s\u200csh/id"} {
		expect(s.call("Read", members{"file_path": s.user + "/" + path}), refused)
	}
	for _, path := range []string{"x/HEAD", ".githooks/a", ".envrc", "lefthook.yml", ".pre-commit-config.yaml", ".vscode/tasks.json",
		".git./config", "GIT~1/config", "deploy/.aws/credentials"} {
		expect(s.call("Write", members{"file_path": path}), refused)
	}
	expect(s.call("Read", members{"file_path": "/System/Volumes/Data" + s.Dir + "/agent.md"}), refused)
	expect(s.call("Glob", members{"pattern": s.Dir + "/**"}), refused)
	expect(s.call("Grep", members{"pattern": "a", "path": ".env"}), refused)
	moved := s.call("Write", members{"file_path": "x"})
	moved.Dir, moved.Project = "/usr/local", s.project
	expect(moved, refused)
	settings := s.call("Write", members{"file_path": "hook.json"})
	expect(settings, "allow automatic")
	settings.Protect = []string{s.project + "/hook.json"}
	expect(settings, refused)

	search := s.call("Grep", members{"pattern": "a"})
	expect(search, "allow automatic")
	shown := `{"content":"a.txt:1:a .env:b\n.env:1:x\n.env-2-x\ndeploy/.aws/credentials:x\nlink:1:x\nb.txt:2:a"}`
	at := facts.Site{Policy: p, Dir: s.project, Home: s.Dir}
	if got := must.Get(at.Screen("Grep", search.Args, []byte(shown))); string(got) != `{"content":"a.txt:1:a .env:b\nb.txt:2:a"}` {
		s.T.Errorf("the search shows %s", got)
	}
}

func TestTheStartingPolicyHasNoKnownWayRound(t *testing.T) {
	s := newSite(t, "")
	s.refusesTheWaysRound(s.State().Governance.SealedPolicy)
	s.Expect(s.call("SendMessage", members{"text": "ghp_" + strings.Repeat("q7Zt3K", 6)}), "deny holds_credential")
}

func TestAReleasedHomeGetsTheFixesThatDenyMore(t *testing.T) {
	rules := must.Get(policy.Parse([]byte(`max_risk_auto: R1_DRAFT
require_approval_above: R1_DRAFT
deny_above: R4_MONEY
tools:
  Read: {risk: R0_READ, paths: {arg: file_path, allow: ["*"], deny: [.ssh, .git-credentials]}}
  Grep: {risk: R0_READ, paths: {arg: path, default: ., recursive: true, allow: ["*"], deny: [.ssh, .git-credentials]}}
  Glob: {risk: R0_READ, paths: {arg: path, default: ., allow: ["*"]}}
  Write: {risk: R1_DRAFT, paths: {arg: file_path, allow: [.], deny: [.git, .husky, .mcp.json]}}
`)))
	newSite(t, "").refusesTheWaysRound(&governance.SealedPolicy{Spec: "chit/policy@1", Policy: *rules})
}

func TestTheOwnersFilesHoldEveryToolAndCommand(t *testing.T) {
	s := newSite(t, coding+`files:
  read: {deny: ["**/*.sqlite", $HOME/private, "~/keys/*.pem"]}
  write: {allow: [/srv/notes]}
tools:
  Edit: {risk: R2_WRITE}
  apply_patch: {risk: R1_DRAFT, files: {patch: command}}
  read_file: {risk: R0_READ, paths: {arg: path, allow: ["*"]}}
`)
	s.expect("deny", "cat x/a.sqlite", "cat ~/private/note", "cat ~/keys/a.pem")
	s.expect("R1", "ls > /srv/notes/a")
	s.Expect(s.call("Edit", members{"file_path": ".git/config"}), "deny path_refused")
	s.Expect(s.call("read_file", members{"path": "a.sqlite"}), "deny path_refused")
	s.Expect(s.call("apply_patch", members{"command": "*** Add File: a\n+x"}), "allow automatic")
	s.Expect(s.call("apply_patch", members{"command": "*** Update File: a\n*** Move to: .git/x"}), "deny path_refused")
	for _, bad := range []string{"files: {read: {deny: [$KEYS/a]}}", `commands: {"git *": deny}`, "readers: [rm]",
		`tools: {"Web*": {deny: true}}`, "files: {write: {allow: [.git/hooks]}}", "files: {read: {allow: [~/.ssh]}}"} {
		if _, err := policy.Parse([]byte(coding + bad)); err == nil {
			t.Errorf("%s is accepted", bad)
		}
	}
}

func TestTheHookScreensAnOutputAndItsSavedCopy(t *testing.T) {
	s := newSite(t, "")
	shown := "a.txt:a b\n.env:" + canary + "\n"
	s.write("user/tool-results/1.txt", shown)
	saved := s.user + "/tool-results/1.txt"
	event := must.Get(json.Marshal(members{
		"hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_use_id": "1", "cwd": s.project,
		"tool_input": members{"command": "grep -r a"}, "tool_response": members{"stdout": shown, "persistedOutputPath": saved},
	}))
	out := chittest.Run(t, string(event), "hook", "--home", s.Dir, "--deadline", "25s")
	for _, text := range []string{out.Stdout, string(must.Get(os.ReadFile(saved)))} {
		if strings.Contains(text, canary) || !strings.Contains(text, "a.txt:a b") {
			t.Errorf("the model gets %s", text)
		}
	}
}

func TestWithNoGateTheHookShowsNoFileThatTheOwnerMayHaveDenied(t *testing.T) {
	s := newSite(t, coding+`files: {read: {deny: ["**/*.sqlite"]}}`)
	must.Do(t, os.Remove(s.Path("policy.json")))
	for command, shown := range map[string]string{
		"grep -r a": "db/a.sqlite:" + canary + "\n",
		"git diff":  "diff --git a/a.sqlite b/a.sqlite\n@@ -1 +1 @@\n+" + canary + "\n",
	} {
		event := must.Get(json.Marshal(members{
			"hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_use_id": "1", "cwd": s.project,
			"tool_input": members{"command": command}, "tool_response": members{"stdout": shown},
		}))
		out := chittest.Run(t, string(event), "hook", "--home", s.Dir, "--deadline", "25s").Stdout
		if strings.Contains(out, canary) || !strings.Contains(out, `"stdout"`) || !strings.Contains(out, "which files are denied") {
			t.Errorf("after %s the model gets %q", command, out)
		}
	}
}
