package hook

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/governance/redact"
	"github.com/chit/chit/internal/split"
)

// A HostRule is a command, or the start of one, that the user has allowed or denied in a host's own settings.
type HostRule struct {
	Command string
	Deny    bool
}

// Rules reads the user's rules, and with project those of the working folder too.
func (h *Host) Rules(project bool) []HostRule { return h.rules(project) }

// readFields gives nothing for a file that cannot be read, which the host cannot use either.
func readFields(path string) fields {
	text, _ := split.ReadFile(path)
	return fieldsOf(text)
}

func readAll(dir, extension string) (texts []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == extension {
			text, _ := split.ReadFile(filepath.Join(dir, entry.Name()))
			texts = append(texts, string(text))
		}
	}
	return texts
}

// wrappedRules reads a list of items such as Bash(go test:*).
func wrappedRules(list []byte, tool string, deny bool) (rules []HostRule) {
	for _, item := range decode[[]string](list) {
		if command, ok := strings.CutPrefix(item, tool+"("); ok {
			rules = append(rules, HostRule{strings.TrimSuffix(command, ")"), deny})
		} else if item == tool {
			rules = append(rules, HostRule{"*", deny})
		}
	}
	return rules
}

// AddCommands drafts a policy's commands from a host's rules, and names the rules that it left out. The owner's own stay.
func AddCommands(text []byte, draft *policy.Policy, rules []HostRule) (_ []byte, skipped []string) {
	verdicts := map[string]string{}
	var keys []string
	for _, rule := range rules {
		words := strings.Fields(strings.TrimSuffix(strings.TrimSuffix(rule.Command, "*"), ":"))
		key := strings.Join(words, " ")
		_, listed := draft.Commands[key]
		switch {
		case listed || !rule.Deny && slices.Contains(draft.Readers, key) && key != "git": // what only reads needs no rule
		case key == "" || strings.ContainsAny(key, "*?|&;<>()$`'\"\\") || strings.Contains(words[0], "="),
			redact.Text(key, redact.All) != key, // the policy goes into the log
			!rule.Deny && (strings.Contains(words[0], "/") || runsAnything(words)):
			skipped = append(skipped, rule.Command)
		case rule.Deny:
			verdicts[key], keys = "deny", append(keys, key)
		case verdicts[key] == "":
			verdicts[key], keys = "R1_DRAFT", append(keys, key)
		}
	}
	slices.Sort(keys)
	for _, key := range slices.Backward(slices.Compact(keys)) {
		text = addItem(text, []string{"commands"}, string(encode(key))+": "+verdicts[key], "{}")
	}
	return text, skipped
}

// These run whatever follows them, so no rule for one is narrow. The gate judges the command behind those that it knows.
const wrappers = `. builtin busybox caffeinate chroot command doas env eval exec flock ionice nice nohup nsenter parallel pkexec
	script setsid source ssh stdbuf strace su sudo time timeout unshare watch xargs
	chit claude codex copilot cross-env dotenv gemini gtimeout opencode tmux xvfb-run`

// These run any code or program until a further word says which.
const runners = `ash awk bash bun bundle bunx cargo cmd conda csh dash deno direnv docker dotnet expect find fish gawk gh git go
	java julia ksh kubectl lua make mise nix nix-shell node nodejs npm npx osascript perl php pipenv pipx pnpm pnpx podman poetry
	powershell pwsh pypy python rscript ruby sed sh tclsh tcsh ts-node tsx uv uvx vi vim yarn zsh
	hatch ipython pdm pixi r rustup sqlite3`

func isRunWord(word string) bool { return word == "run" || word == "exec" || word == "foreach" }

// runsAnything reports whether a rule that starts with these words would let the model run what it likes.
func runsAnything(words []string) bool {
	program := strings.TrimRight(strings.TrimSuffix(strings.ToLower(words[0]), ".exe"), "0123456789.")
	if program == "" || slices.Contains(strings.Fields(wrappers), program) {
		return true
	}
	if !slices.Contains(strings.Fields(runners), program) {
		return false
	}
	// A word after "run -n" may be the flag's value, which leaves the program open.
	if i := slices.IndexFunc(words, isRunWord); i > 0 && (i == len(words)-1 || words[i+1][0] == '-') {
		return true
	}
	rest := slices.DeleteFunc(slices.Clone(words[1:]), func(word string) bool {
		return word[0] == '-' || slices.Contains([]string{"run", "exec", "eval", "x", "dlx", "compose", "config", "tool", "."}, word)
	})
	if len(rest) == 0 {
		return !slices.Contains(words, "--version")
	}
	// After a flag, a word may be the flag's value, as in git -C dir. Python's -m names what runs.
	return words[1][0] == '-' && words[1] != "-m" || runsAnything(rest)
}
