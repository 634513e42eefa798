//go:build linux && !race

package hosts_test

import (
	"runtime"
	"strings"
)

// A host is how to run one of the real programs, and how its model names the tools.
// In its environment and files, $HOME, $PROJECT and $MODEL stand for the scratch folders and the model's address.
type host struct {
	name, program string
	args          []string
	env           string
	files         map[string]string // below the user's folder; each allows `go test` and python3, and denies `git push`
	settings      string            // which holds the hook, below the user's folder

	shell  func(command, remark string) call
	read   func(path string) call
	write  func(path, content string) call
	edit   func(path, old, replacement string) call
	search func(pattern string) call
}

const madeUpAPIKey = "made-up"

func arch() string { return strings.Replace(runtime.GOARCH, "amd64", "x64", 1) }

func describedShell(tool string) func(string, string) call {
	return func(command, remark string) call {
		return call{tool, members{"command": command, "description": remark}}
	}
}

func claude() host {
	return host{
		name: "claude", program: "@anthropic-ai/claude-code-linux-" + arch() + "/claude",
		args: []string{"-p", "begin", "--permission-mode", "acceptEdits", "--allowedTools", "Grep", "Bash", "Skill", "Monitor", "mcp__files"},
		env: "ANTHROPIC_BASE_URL=$MODEL ANTHROPIC_API_KEY=" + madeUpAPIKey +
			" CLAUDE_CODE_TMPDIR=$HOME/tmp CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
		files: map[string]string{
			".claude/settings.json": `{"permissions": {"allow": ["Bash(go test:*)", "Bash(python3 *)"], "deny": ["Bash(git push:*)"]}}`,
		},
		settings: "project/.claude/settings.local.json",
		shell:    describedShell("Bash"),
		read:     func(path string) call { return call{"Read", members{"file_path": path}} },
		write:    func(path, content string) call { return call{"Write", members{"file_path": path, "content": content}} },
		edit: func(path, old, replacement string) call {
			return call{"Edit", members{"file_path": path, "old_string": old, "new_string": replacement}}
		},
		search: func(pattern string) call { return call{"Grep", members{"pattern": pattern, "output_mode": "content"}} },
	}
}

func codex() host {
	shell := func(command, _ string) call {
		return call{"exec_command", members{"cmd": command, "login": false, "yield_time_ms": 30000}}
	}
	patch := func(body string) call { return call{"apply_patch", "*** Begin Patch\n" + body + "\n*** End Patch\n"} }
	return host{
		name: "codex", program: "@openai/codex/bin/codex.js",
		args: []string{"exec", "--dangerously-bypass-hook-trust", "-s", "danger-full-access", "begin"},
		env:  "MODEL_KEY=" + madeUpAPIKey,
		files: map[string]string{
			".codex/config.toml": `model = "gpt-5.5"
model_provider = "scripted"
check_for_update_on_startup = false
analytics = {enabled = false}
features = {plugins = false}
model_providers.scripted = {name = "scripted", base_url = "$MODEL/v1", wire_api = "responses", env_key = "MODEL_KEY"}
`,
			".codex/rules/default.rules": `prefix_rule(pattern=["go", "test"], decision="allow")
prefix_rule(pattern=["python3"], decision="allow")
prefix_rule(pattern=["git", "push"], decision="forbidden")
`,
		},
		settings: ".codex/hooks.json",
		shell:    shell,
		read:     func(path string) call { return shell("cat "+path, "") },
		write: func(path, content string) call {
			return patch("*** Add File: " + path + "\n+" + strings.ReplaceAll(strings.TrimSpace(content), "\n", "\n+"))
		},
		edit: func(path, old, replacement string) call {
			return patch("*** Update File: " + path + "\n@@\n-" + old + "\n+" + replacement)
		},
		search: func(pattern string) call { return shell("grep -rn "+pattern+" .", "") },
	}
}

func gemini() host {
	return host{
		name: "gemini", program: ".bin/gemini",
		args: []string{"-m", "gemini-2.5-pro", "--approval-mode", "yolo", "-p", "begin"},
		env:  "GOOGLE_GEMINI_BASE_URL=$MODEL GEMINI_CLI_NO_RELAUNCH=true GEMINI_API_KEY=" + madeUpAPIKey,
		files: map[string]string{
			".gemini/settings.json": `{"general": {"enableAutoUpdate": false}, "privacy": {"usageStatisticsEnabled": false},
				"security": {"auth": {"selectedType": "gemini-api-key"}}}`,
			".gemini/policies/mine.toml": `[[rule]]
toolName = "run_shell_command"
commandPrefix = ["go test", "python3"]
decision = "allow"
priority = 100
[[rule]]
toolName = "run_shell_command"
commandPrefix = "git push"
decision = "deny"
priority = 100
`,
			".gemini/trustedFolders.json": `{"$PROJECT": "TRUST_FOLDER"}`,
		},
		settings: ".gemini/settings.json",
		shell:    describedShell("run_shell_command"),
		read:     func(path string) call { return call{"read_file", members{"file_path": path}} },
		write: func(path, content string) call {
			return call{"write_file", members{"file_path": path, "content": content}}
		},
		edit: func(path, old, replacement string) call {
			return call{"replace", members{"file_path": path, "old_string": old, "new_string": replacement, "instruction": "edit"}}
		},
		search: func(pattern string) call { return call{"grep_search", members{"pattern": pattern}} },
	}
}

func copilot() host {
	return host{
		name: "copilot", program: "@github/copilot-linux-" + arch() + "/copilot",
		args: []string{"-p", "begin", "--allow-all-tools", "--allow-all-paths"},
		env: "COPILOT_OFFLINE=true COPILOT_AUTO_UPDATE=false COPILOT_PROVIDER_TYPE=anthropic COPILOT_PROVIDER_BASE_URL=$MODEL " +
			"COPILOT_MODEL=claude-sonnet-4.5 COPILOT_PROVIDER_API_KEY=" + madeUpAPIKey,
		files: map[string]string{
			".copilot/config.json": `{"trustedFolders": ["$PROJECT"]}`,
			".copilot/permissions-config.json": `{"locations": {"$PROJECT":
				{"tool_approvals": [{"kind": "commands", "commandIdentifiers": ["go test", "python3"]}]}}}`,
		},
		settings: ".copilot/hooks/chit.json",
		shell:    describedShell("bash"),
		read:     func(path string) call { return call{"view", members{"path": path}} },
		write:    func(path, content string) call { return call{"create", members{"path": path, "file_text": content}} },
		edit: func(path, old, replacement string) call {
			return call{"edit", members{"path": path, "old_str": old, "new_str": replacement}}
		},
		search: func(pattern string) call { return call{"grep", members{"pattern": pattern, "output_mode": "content"}} },
	}
}

func opencode() host {
	return host{
		name: "opencode", program: "opencode-linux-" + arch() + "/bin/opencode",
		args: []string{"run", "begin"},
		env: "OPENCODE_DISABLE_AUTOUPDATE=1 OPENCODE_DISABLE_MODELS_FETCH=1 OPENCODE_DISABLE_LSP_DOWNLOAD=1 " +
			"OPENCODE_DISABLE_DEFAULT_PLUGINS=1 npm_config_offline=true",
		files: map[string]string{
			".config/opencode/opencode.json": `{"autoupdate": false, "share": "disabled", "model": "anthropic/claude-sonnet-4-5",
				"provider": {"anthropic": {"options": {"baseURL": "$MODEL/v1", "apiKey": "` + madeUpAPIKey + `"}}},
				"permission": {"external_directory": "allow", "read": "allow",
					"bash": {"go test *": "allow", "python3 *": "allow", "git push *": "deny"}}}`,
		},
		settings: ".config/opencode/plugins/chit.js",
		shell:    describedShell("bash"),
		read:     func(path string) call { return call{"read", members{"filePath": path}} },
		write:    func(path, content string) call { return call{"write", members{"filePath": path, "content": content}} },
		edit: func(path, old, replacement string) call {
			return call{"edit", members{"filePath": path, "oldString": old, "newString": replacement}}
		},
		search: func(pattern string) call { return call{"grep", members{"pattern": pattern}} },
	}
}
