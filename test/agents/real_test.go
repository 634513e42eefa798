package agents_test

import (
	"bufio"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/vectors"
)

const openPolicy = `
max_risk_auto: R3_EXECUTE
require_approval_above: R3_EXECUTE
deny_above: R3_EXECUTE
tools:
  "mcp__s__*": {risk: R0_READ}
`

// officialPackage gives the folder of one of the MCP project's npm packages.
func officialPackage(t *testing.T, name string) string {
	must.Have(t, "node")
	return chittest.NPM(t, "@modelcontextprotocol/"+name)
}

func officialServer(t *testing.T, name string, args ...string) []string {
	return append([]string{"node", filepath.Join(officialPackage(t, "server-"+name), "dist", "index.js")}, args...)
}

func script(name string) string { return vectors.Repo("test", "agents", "testdata", name) }

// everythingOverHTTP starts the everything server, and gives its URL.
func everythingOverHTTP(t *testing.T) string {
	sdk, server := officialPackage(t, "sdk"), officialPackage(t, "server-everything")
	cmd := exec.CommandContext(t.Context(), "node", script("everything-http.mjs"), sdk, server)
	out := must.Get(cmd.StdoutPipe())
	must.Do(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	return strings.TrimSpace(must.Get(bufio.NewReader(out).ReadString('\n')))
}

// tour runs the TypeScript client against a URL or a command.
func tour(t *testing.T, server ...string) string {
	cmd := exec.CommandContext(t.Context(), "node", append([]string{script("client.mjs"), officialPackage(t, "sdk")}, server...)...)
	var stderr strings.Builder
	cmd.Env, cmd.Stderr = chittest.Command(t).Environ(), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %s", err, &stderr)
	}
	return string(out)
}

func proxyCommand(t *testing.T, args ...string) []string {
	return slices.Concat([]string{chittest.Command(t).Path, "proxy", "--name", "s"}, args)
}

func TestTypeScriptClientSeesTheSameThroughTheProxy(t *testing.T) {
	command, url := officialServer(t, "everything"), everythingOverHTTP(t)
	direct := strings.Split(tour(t, command...), "\n")
	must.Contain(t, strings.Join(direct, "\n"), "sampled", "progress true", "file:///a/project", "-32042", "Research Report")
	for name, args := range map[string][]string{"stdio": append([]string{"--"}, command...), "HTTP": {"--url", url}} {
		t.Run(name, func(t *testing.T) {
			h := newWorkspace(t, openPolicy)
			proxied := strings.Split(tour(t, proxyCommand(t, args...)...), "\n")
			for i, want := range direct {
				if i >= len(proxied) || proxied[i] != want {
					t.Fatalf("directly: %.2000s\nthrough the proxy: %.2000s", want, strings.Join(proxied[min(i, len(proxied)):], "\n"))
				}
			}
			if completed, failed := h.receipts("completed"), h.receipts("failed"); completed != 8 || failed != 3 {
				t.Errorf("%d completed and %d failed", completed, failed)
			}
			h.replay()
		})
	}
}

func TestRefusedTaskTellsTheTypeScriptClientHowToGetApproval(t *testing.T) {
	command := officialServer(t, "everything", "stdio")
	newWorkspace(t, samplePolicy+"  mcp__s__simulate-research-query: {risk: R2_WRITE}\n")
	_, task, _ := strings.Cut(tour(t, proxyCommand(t, append([]string{"--"}, command...)...)...), "\ntask ")
	must.Contain(t, task, "threw", "chit approve")
}

// use calls a tool through the Go client, and gives all the text that came back.
func (c *client) use(tool string, args map[string]any) string {
	c.t.Helper()
	result, err := c.CallTool(c.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: args})
	must.Do(c.t, err)
	var text strings.Builder
	if result.IsError {
		text.WriteString("error: ")
	}
	for _, item := range result.Content {
		if item, ok := item.(*mcp.TextContent); ok {
			text.WriteString(item.Text)
		}
	}
	return text.String()
}

func TestGoClientReachesTheEverythingServerBothWays(t *testing.T) {
	for _, args := range [][]string{append([]string{"--"}, officialServer(t, "everything")...), {"--url", everythingOverHTTP(t)}} {
		h := newWorkspace(t, openPolicy)
		c := connect(t, "2025-11-25", append([]string{"--name", "s"}, args...)...)
		must.Contain(t, c.use("echo", map[string]any{"message": madeUpKey()}), "Echo: [REDACTED:API_KEY]")
		rules := h.chit(append([]string{"policy", "suggest", "--name", "s"}, args...)...)
		must.Contain(t, rules, "get-roots-list", "trigger-elicitation-request")
	}
}

func TestFilesystemServerNeverGetsAMarkToWriteOverASecret(t *testing.T) {
	command := officialServer(t, "filesystem", ".")
	h := newWorkspace(t, openPolicy)
	settings, source := filepath.Join(h.project, "settings.ini"), filepath.Join(h.project, "doc.go")
	stored := "port=1\npassword=" + strings.Repeat("q7Zt3K", 2) + "\n"
	write(t, settings, stored)
	write(t, source, "// It prints password=[REDACTED:PASSWORD].\n")
	start := func() *client { return connect(t, "2025-11-25", append([]string{"--name", "s", "--"}, command...)...) }
	edit := func(path, old, replacement string) map[string]any {
		return map[string]any{"path": path, "edits": []any{map[string]any{"oldText": old, "newText": replacement}}}
	}
	c := start()
	seen := c.use("read_text_file", map[string]any{"path": settings})
	for _, refusal := range []string{
		c.use("write_file", map[string]any{"path": settings, "content": seen}),
		c.use("write_file", map[string]any{"path": "settings.ini", "content": seen}),
		c.use("edit_file", edit(settings, seen, "port=2\n")),
		start().use("write_file", map[string]any{"path": settings, "content": seen}),
	} {
		must.Contain(t, refusal, "error: chit: ", "the secret would be lost")
	}
	c.use("edit_file", edit(settings, "port=1", "port=2 # not [REDACTED:PASSWORD]"))
	must.Contain(t, string(must.Read(t, settings)), "port=2", stored[len("port=1"):])
	c.use("write_file", map[string]any{"path": source, "content": c.use("read_text_file", map[string]any{"path": source}) + seen})
	must.Contain(t, string(must.Read(t, source)), "It prints", "port=1")
}

func TestRelativePathsAreRefusedUnlessTheServersBaseIsKnown(t *testing.T) {
	command := officialServer(t, "filesystem", "served")
	h := newWorkspace(t, openPolicy+"  mcp__s__read_text_file: {risk: R0_READ, paths: {arg: path, allow: [.], deny: [./served/private]}}\n")
	write(t, filepath.Join(h.project, "served", "private", "a.txt"), "denied")
	write(t, filepath.Join(h.project, "served", "b.txt"), "allowed")
	read := func(c *client, path string) string { return c.use("read_text_file", map[string]any{"path": path}) }
	unknown := connect(t, "2025-11-25", append([]string{"--name", "s", "--"}, command...)...)
	known := connect(t, "2025-11-25", append([]string{"--name", "s", "--base", "served", "--"}, command...)...)
	must.Contain(t, read(unknown, "private/a.txt"), "error: chit: ", "absolute")
	must.Contain(t, read(known, "private/a.txt"), "error: chit: ")
	for _, got := range []string{read(unknown, filepath.Join(h.project, "served", "b.txt")), read(known, "b.txt")} {
		if got != "allowed" {
			t.Error(got)
		}
	}
}

func TestSuggestedGuardsWorkWithTheFilesystemServer(t *testing.T) {
	command := officialServer(t, "filesystem", ".")
	h := newWorkspace(t, "")
	open, closed := filepath.Join(h.project, "open", "a.txt"), filepath.Join(h.project, "b.txt")
	write(t, open, "one")
	write(t, closed, "two")
	rules := h.chit(append([]string{"policy", "suggest", "--name", "s", "--"}, command...)...)
	must.Contain(t, rules, "{arg: source, paths:", "{arg: destination, paths:")
	rules = regexp.MustCompile(`(?m)^    # `).ReplaceAllString(strings.ReplaceAll(rules, "/a/folder", filepath.Dir(open)), "    ")
	h.SealDraft("max_risk_auto: R1_DRAFT\nrequire_approval_above: R1_DRAFT\ndeny_above: R3_EXECUTE\ntools:\n" + rules)
	c := connect(t, "2025-11-25", append([]string{"--name", "s", "--"}, command...)...)
	must.Contain(t, c.use("read_multiple_files", map[string]any{"paths": []string{open, open}}), "a.txt:\none")
	must.Contain(t, c.use("read_multiple_files", map[string]any{"paths": []string{open, closed}}), "error: chit: ")
}
