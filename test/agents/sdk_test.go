package agents_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
)

const samplePolicy = `
max_risk_auto: R1_DRAFT
require_approval_above: R1_DRAFT
deny_above: R3_EXECUTE
tools:
  "mcp__s__*": {risk: R0_READ}
  mcp__s__write_file: {risk: R2_WRITE}
  mcp__s__pay: {risk: R4_MONEY}
`

// A client is the official SDK's, connected through the proxy.
type client struct {
	*mcp.ClientSession
	t      *testing.T
	stderr string
}

func connect(t *testing.T, version string, args ...string) *client {
	stderr, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	must.Do(t, err)
	defer stderr.Close()
	cmd := chittest.Command(t, append([]string{"proxy"}, args...)...)
	cmd.Stderr = stderr
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, &mcp.ClientOptions{
		ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return &mcp.ElicitResult{Action: "accept", Content: map[string]any{}}, nil
		},
	}).Connect(t.Context(), &mcp.CommandTransport{Command: cmd}, &mcp.ClientSessionOptions{ProtocolVersion: version})
	must.Do(t, err)
	t.Cleanup(func() { session.Close() })
	if got := session.InitializeResult().ProtocolVersion; got != version {
		t.Fatalf("agreed on %s, not %s", got, version)
	}
	return &client{session, t, stderr.Name()}
}

// call gives a tool's text, after "error: " if it is a tool error.
func (c *client) call(ctx context.Context, tool, text string) string {
	result, err := c.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: arguments{Text: text}})
	if err != nil {
		return "no result: " + err.Error()
	}
	text = result.Content[0].(*mcp.TextContent).Text
	if result.IsError {
		return "error: " + text
	}
	return text
}

func (c *client) start(ctx context.Context, tool, text string) <-chan string {
	result := make(chan string, 1)
	go func() { result <- c.call(ctx, tool, text) }()
	return result
}

// hears waits until stderr has had some text n times, and gives the last line with it.
func (c *client) hears(text string, n int) string {
	c.t.Helper()
	var all string
	must.Eventually(c.t, "stderr", func() error {
		all = string(must.Read(c.t, c.stderr))
		if strings.Count(all, text) < n {
			return fmt.Errorf("no %q in %s", text, all)
		}
		return nil
	})
	return all[strings.LastIndex(all, text):]
}

func TestOfficialSDKWorksThroughTheProxy(t *testing.T) {
	for _, version := range []string{"2025-11-25", "2026-07-28"} {
		t.Run(version, func(t *testing.T) {
			h, ctx := newWorkspace(t, samplePolicy), t.Context()
			c := connect(t, version, "--name", "s", "--wait", "1m", "--", "sdk-server")
			for _, err := range c.Tools(ctx, nil) {
				must.Do(t, err)
			}

			// One call waits for the owner, though its server calls it read-only, while others go on.
			waiting := c.start(ctx, "write_file", "approved")
			notice := c.hears("chit approve", 1)
			var group sync.WaitGroup
			for i := range 40 {
				group.Go(func() {
					if want := fmt.Sprint("call ", i); c.call(ctx, "get_text", want) != want {
						t.Errorf("%s went astray", want)
					}
				})
			}
			group.Wait()
			if strings.Contains(string(must.Read(t, c.stderr)), "ran write_file") {
				t.Error("the tool ran before it was approved")
			}
			h.approve(notice)
			if got := <-waiting; got != "approved" {
				t.Errorf("after approval: %s", got)
			}

			// A hint raises the band, and a call cancelled while it waits never runs.
			cancellable, cancel := context.WithCancel(ctx)
			waiting = c.start(cancellable, "get_and_wipe", "")
			notice = c.hears("chit approve", 2)
			running := c.start(cancellable, "block", "")
			c.hears("ran block", 1)
			cancel()
			must.Contain(t, <-waiting+<-running, "canceled")
			c.hears("block was cancelled", 1)
			h.approve(notice)

			must.Contain(t, c.call(ctx, "pay", ""), "error: chit: ", "deny_above")
			must.Contain(t, c.call(ctx, "fail", ""), "error: it broke")
			must.Contain(t, c.call(ctx, "confirm", ""), "state kept: true")
			must.Do(t, c.Close())

			if ran := string(must.Read(t, c.stderr)); strings.Contains(ran, "ran pay") || strings.Contains(ran, "ran get_and_wipe") {
				t.Errorf("a refused call ran:\n%s", ran)
			}
			if n := h.receipts("completed"); n != 42 {
				t.Errorf("%d completed calls have receipts, not 42", n)
			}
			h.replay()
		})
	}
}

func TestRefusalSaysHowToGetApprovalWhichIsGoodOnce(t *testing.T) {
	h, ctx := newWorkspace(t, samplePolicy), t.Context()
	c := connect(t, "2026-07-28", "--name", "s", "--wait", "300ms", "--", "sdk-server")
	h.approve(c.call(ctx, "write_file", "one"))
	must.Contain(t, c.call(ctx, "write_file", "two"), "error: chit: ")
	if got := c.call(ctx, "write_file", "one"); got != "one" {
		t.Errorf("the approved call: %s", got)
	}
	must.Contain(t, c.call(ctx, "write_file", "one"), "error: chit: ", "chit approve")

	// Another server cannot borrow these rules.
	must.Contain(t, connect(t, "2026-07-28", "--name", "t", "--", "sdk-server").call(ctx, "get_text", ""), "error: chit: ")
	if out := chittest.Run(t, "", "proxy", "--name", "s__x", "--", "sdk-server"); out.Status != 2 {
		t.Errorf("a name with two underscores: %s", out)
	}
}

func TestSecretsReachNoDiagnosticEntryReceiptOrModel(t *testing.T) {
	h, key := newWorkspace(t, samplePolicy), madeUpKey()
	t.Setenv("SAMPLE_SETTING", key)
	c := connect(t, "2026-07-28", "--name", "s", "--", "sdk-server", "--token", key)
	result := c.call(t.Context(), "leak", key)
	c.call(t.Context(), key, "")
	c.call(t.Context(), "write_file", key)
	must.Do(t, c.Close())
	missing := chittest.Run(t, "", "proxy", "--name", "s", "--", "no-such-server --token "+key, key)
	must.Contain(t, missing.Stderr, "cannot start the server")
	for place, text := range map[string]string{
		"the result": result, "stderr": string(must.Read(t, c.stderr)), "the home": h.files(""), "an error": missing.String(),
	} {
		if strings.Contains(text, key[4:]) {
			t.Errorf("the secret is in %s", place)
		}
	}
	if strings.Count(result, "[REDACTED:") != 3 || strings.Count(string(must.Read(t, c.stderr)), "[REDACTED:") < 3 {
		t.Errorf("the server did not repeat all three: %s", result)
	}
	h.replay()
}

func TestSuggestedRulesCanBeSealed(t *testing.T) {
	h := newWorkspace(t, "")
	rules := h.chit("policy", "suggest", "--name", "s", "--", "sdk-server")
	must.Contain(t, rules, "\"mcp__s__get_text\":\n    risk: R0_READ", "\"mcp__s__write_file\":\n    risk: R2_WRITE",
		"\"mcp__s__get_and_wipe\":\n    risk: R3_EXECUTE", "\"mcp__s__pay\":\n    risk: R4_MONEY",
		"\"mcp__s__leak\":\n    risk: R3_EXECUTE", "#   - {arg: path, paths: [/a/folder], optional: true}")
	draft := h.Path("policy.yaml")
	write(t, draft, string(must.Read(t, draft))+rules)
	h.owner("policy", "seal")
	if got := connect(t, "2025-06-18", "--name", "s", "--", "sdk-server").call(t.Context(), "get_text", "hello"); got != "hello" {
		t.Errorf("under the suggested rules: %s", got)
	}
}
