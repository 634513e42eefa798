package hook

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/must"
)

func TestNoBlanketRuleForAnInterpreterOrAWrapperIsImported(t *testing.T) {
	blanket := []string{
		"*", "bash:*", "sh -c *", "python3.12:*", "python -m *", "python -c:*", "node -e *", "npx:*", "npx -y *", "npm run:*", "npm exec *",
		"uv run python:*", "sudo make install", "env:*", "timeout 5:*", "xargs:*", "git:*", "git -C repo:*", "go run:*", "go:*",
		"docker compose exec:*", "bundle exec:*", "./build.sh", "A=b make test", "git * main", "make a && make b", "PYTHON.EXE:*",
		"chit:*", "xvfb-run:*", "conda run -n dev:*", "ipython:*", "git submodule foreach:*", "docker container exec:*",
	}
	narrow := map[string]string{
		"go test:*": "go test", "npm run lint *": "npm run lint", "python -m pytest*": "python -m pytest", "pytest": "pytest",
		"uv run pytest:*": "uv run pytest", "git commit -m:*": "git commit -m", "node --version": "node --version",
	}
	rules := []HostRule{{"find:*", false}, {"git push:*", true}, {"git push:*", false}, {"sudo:*", true}, {"mine:*", false}}
	for _, command := range slices.Concat(blanket, slices.Collect(maps.Keys(narrow))) {
		rules = append(rules, HostRule{Command: command})
	}
	want := map[string]policy.CommandRule{"git push": {Deny: true}, "sudo": {Deny: true}, "mine": {Risk: identity.Draft}}
	for _, key := range narrow {
		want[key] = policy.CommandRule{Risk: identity.Draft}
	}
	starter := string(policy.Starter(identity.Thresholds{}))
	for _, original := range []string{
		starter, strings.ReplaceAll(starter, "\n", "\r\n"), starter + "commands:\n", starter + "commands: {}\n",
		starter + "commands: {mine: deny}\n", starter + "commands:\n    mine: deny\n",
	} {
		draft := must.Get(policy.Parse([]byte(original)))
		text, skipped := AddCommands([]byte(original), draft, rules)
		got, err := policy.Parse(text)
		maps.Copy(want, draft.Commands) // the owner's own rule stays
		if err != nil || !maps.Equal(got.Commands, want) || !slices.Equal(skipped, blanket) {
			t.Errorf("%v, leaving out %q:\n%s", err, skipped, text)
		}
	}
}
