package hook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/redact"
	"github.com/chit/chit/receipt"
)

const (
	claudeName     = "claude"
	localSettings  = ".claude/settings.local.json"
	sharedSettings = ".claude/settings.json"

	preToolUse         = "PreToolUse"
	postToolUse        = "PostToolUse"
	postToolUseFailure = "PostToolUseFailure"
	postToolBatch      = "PostToolBatch"
	userPromptSubmit   = "UserPromptSubmit"
)

func claude() *Host {
	return &Host{
		Name: claudeName, Title: "Claude Code",
		read: readClaude, refuse: refuseClaude, replace: replaceClaude,
		dir: claudeDir, user: "settings.json", project: []string{localSettings, sharedSettings},
		private: []string{".credentials.json", ".claude.json", shellScript},
		events:  []string{preToolUse, postToolUse, postToolUseFailure, postToolBatch, userPromptSubmit},
		handler: func(command string) handler {
			return handler{Type: "command", Command: command, Timeout: hostTimeout.Seconds(), OnFailure: "block"}
		},
		check: checkShellPrefix, rules: claudeRules,
	}
}

func claudeDir() string { return userDir("CLAUDE_CONFIG_DIR", ".claude") }

func readClaude(e *event) error {
	in := e.input
	switch { // these run a hook that was written for Claude Code, and answer to it differently
	case in["turn_id"] != nil:
		e.host = codex()
		return readCodex(e)
	case in["tool_use_id"] == nil && os.Getenv("COPILOT_PROJECT_DIR") != "":
		e.host = copilot()
		return readCopilotAsClaude(e)
	}
	e.readCommon()
	e.project = os.Getenv("CLAUDE_PROJECT_DIR")
	if in.text("hook_event_name") == postToolUseFailure {
		e.result, e.failed, e.final = in["error"], true, true
	}
	// There is no prompt where prompts are off or under -p, and without an id nothing could show its answer.
	mode := in.text("permission_mode")
	e.canPrompt = mode != "bypassPermissions" && mode != "dontAsk" && os.Getenv("CLAUDE_CODE_ENTRYPOINT") != "sdk-cli" && e.id != ""
	e.server = claudeServer(in.object("mcp_server"), e.project)
	return e.readPhase("hook_event_name", map[string]phase{
		preToolUse: before, postToolUse: after, postToolUseFailure: after, postToolBatch: afterBatch, userPromptSubmit: newTurn,
	})
}

// claudeServer finds how an MCP server was started, in the file that the event names as its source.
func claudeServer(named fields, project string) *server {
	state := filepath.Join(userDir("CLAUDE_CONFIG_DIR", ""), ".claude.json")
	var config fields
	switch named.text("source") {
	case "project":
		config = readFields(filepath.Join(project, ".mcp.json"))
	case "user":
		config = readFields(state)
	case "local":
		config = readFields(state).object("projects").object(project)
	default:
		return nil
	}
	return parseServer(named.text("name"), config.object("mcpServers")[named.text("name")])
}

func specific(event string, output members) []byte {
	output["hookEventName"] = event
	return encode(members{"hookSpecificOutput": output})
}

func refuseClaude(decision governance.Decision, reason string) []byte {
	return specific(preToolUse, members{"permissionDecision": decision, "permissionDecisionReason": reason})
}

func replaceClaude(e *event, result []byte, note string) []byte {
	if e.final {
		warning := fmt.Sprintf("chit: the error text of %s holds what looks like a credential, or lines of a denied file. "+
			"A hook cannot replace it; if the model sees it, consider changing it", redact.Text(e.tool, redact.All))
		return encode(members{"systemMessage": warning})
	}
	output := members{"updatedToolOutput": jsontext.Value(result)}
	if note != "" {
		output["additionalContext"] = note
	}
	return specific(postToolUse, output)
}

// checkBatch sees results as the model is about to get them. It ends the turn
// if an MCP server's error holds a credential, since nothing can replace that.
func (h Hook) checkBatch(e *event) (output []byte) {
	for _, call := range decode[[]fields](e.input["tool_calls"]) {
		if h.KeepSecrets || !strings.HasPrefix(call.text("tool_name"), "mcp__") {
			continue
		}
		if _, found := redact.JSON(call["tool_response"], redact.Credentials); found {
			output = encode(members{"decision": "block", "reason": "chit: an MCP server's error holds what looks like a credential, " +
				"so the turn ends here. Use /rewind or /clear, or the model gets it with your next message"})
		}
	}
	return output
}

// closeDeclined gives an outcome to the calls that the person has lately declined, so that nobody
// can approve them afterwards. No event tells of those, but the transcript does.
func (h Hook) closeDeclined(ctx context.Context, e *event) {
	const tail = 1 << 20
	file, err := os.Open(e.input.text("transcript_path"))
	if err != nil {
		return
	}
	defer file.Close()
	_, _ = file.Seek(-tail, io.SeekEnd) // a shorter one is read whole
	text, _ := io.ReadAll(io.LimitReader(file, tail))
	connect := sync.OnceValues(func() (gate.Client, error) { return h.Connect(ctx) })
	for line := range bytes.Lines(text) {
		if !bytes.Contains(line, []byte(`"toolDenialByPerson":true`)) || !decode[bool](fieldsOf(line)["toolDenialBeforeRun"]) {
			continue
		}
		g, err := connect()
		if err != nil {
			return
		}
		for _, result := range decode[[]fields](fieldsOf(line).object("message")["content"]) {
			// This fails for a call that has its outcome already.
			_, _ = g.Record(ctx, gate.Outcome{ID: result.text("tool_use_id"), Session: e.session, Sender: h.Sender, Status: receipt.Denied})
		}
	}
}

func checkShellPrefix(s *Settings) error {
	prefix := fieldsOf(s.original).object("env").text(shellPrefix)
	switch _, err := os.Stat(prefix); {
	case strings.Contains(string(s.original), "--keep-secrets"):
		return nil
	case !isOurPrefix(prefix):
		return errors.New(shellPrefix + " is not chit's, so the output of a command that fails reaches the model unredacted")
	case err != nil:
		return fmt.Errorf("%s is missing, so no command can run", prefix)
	}
	return nil
}

func claudeRules(project bool) (rules []HostRule) {
	files := []string{claude().UserSettings()}
	if project {
		files = claude().SettingsFiles(".")
	}
	for _, path := range files {
		permissions := readFields(path).object("permissions")
		rules = append(rules, wrappedRules(permissions["allow"], "Bash", false)...)
		rules = append(rules, wrappedRules(permissions["deny"], "Bash", true)...)
	}
	return rules
}

// ScratchDirs names the folders in which the host has the model write its plans and notes, if they are not the usual ones.
func (h *Host) ScratchDirs() []string {
	if dir := os.Getenv("CLAUDE_CONFIG_DIR"); h.Name == claudeName && filepath.IsAbs(dir) {
		return []string{filepath.Join(dir, "plans"), filepath.Join(dir, "projects")}
	}
	return nil
}
