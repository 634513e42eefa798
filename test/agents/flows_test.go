package agents_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
)

// A conversation is a proxy that is sent one line at a time.
type conversation struct {
	cmd *exec.Cmd
	in  io.WriteCloser
	out *bufio.Reader
}

func converse(t *testing.T, server ...string) *conversation {
	cmd := chittest.Command(t, append([]string{"proxy", "--name", "s", "--"}, server...)...)
	c := &conversation{cmd, must.Get(cmd.StdinPipe()), bufio.NewReader(must.Get(cmd.StdoutPipe()))}
	must.Do(t, cmd.Start())
	t.Cleanup(c.end)
	return c
}

func (c *conversation) ask(line string) string {
	fmt.Fprintln(c.in, line)
	return must.Get(c.out.ReadString('\n'))
}

func (c *conversation) end() {
	c.in.Close()
	_ = c.cmd.Wait()
}

func TestOneApprovalCoversACallsRoundsAndNoMore(t *testing.T) {
	h, ctx := newWorkspace(t, samplePolicy+"  mcp__s__confirm: {risk: R2_WRITE}\n"), t.Context()
	c := connect(t, "2026-07-28", "--name", "s", "--", "sdk-server")
	h.approve(c.call(ctx, "confirm", ""))
	must.Contain(t, c.call(ctx, "confirm", ""), "state kept: true")
	must.Contain(t, c.call(ctx, "confirm", ""), "chit approve")

	raw := converse(t, "sdk-server")
	round := func(text, more string) string {
		const meta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28",` +
			`"io.modelcontextprotocol/clientCapabilities":{"elicitation":{}}}`
		return raw.ask(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"confirm","arguments":{"text":"` + text + `"},` +
			meta + more + `}}`)
	}
	answer := func(state string) string {
		return `,"inputResponses":{"sure":{"action":"accept"}},"requestState":"` + state + `"`
	}
	h.approve(round("a", ""))
	must.Contain(t, round("a", ""), "input_required")
	must.Contain(t, round("b", answer(madeUpKey())), "chit approve")
	must.Contain(t, round("a", answer("another")), "chit approve")
	must.Contain(t, round("a", answer(madeUpKey())), "state kept: true")
	refusal := round("a", answer(madeUpKey()))

	// A call that the client never finishes still gets a receipt.
	h.approve(refusal)
	must.Contain(t, round("a", ""), "input_required")
	raw.end()
	if completed, failed := h.receipts("completed"), h.receipts("failed"); completed != 2 || failed != 1 {
		t.Errorf("%d completed and %d failed", completed, failed)
	}
	h.replay()
}

// firstRound lacks its last two braces.
const firstRound = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"confirm","arguments":{"text":"a"},"_meta":{` +
	`"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{"elicitation":{}}}`

func secondRound() string {
	return firstRound + `,"inputResponses":{"sure":{"action":"accept"}},"requestState":"` + madeUpKey() + `"}}`
}

func TestALaterRoundIsStoppedByWhatTheOwnerHasDoneSince(t *testing.T) {
	const rule = "  mcp__s__confirm: {risk: R1_DRAFT, leaves_machine: true, rate: 1/1h}\n"
	for want, act := range map[string]func(h *workspace){
		"state kept: true": func(*workspace) {},
		"disarmed":         func(h *workspace) { h.chit("disarm") },
		"medical":          func(h *workspace) { h.owner("session", "s", "medical") },
		"denies": func(h *workspace) {
			must.Write(h.T, h.Path("policy.yaml"), samplePolicy+"  mcp__s__confirm: {deny: true}\n")
			h.owner("policy", "seal")
		},
	} {
		t.Run(want, func(t *testing.T) {
			h := newWorkspace(t, samplePolicy+rule)
			raw := converse(t, "sdk-server")
			must.Contain(t, raw.ask(firstRound+"}}"), "input_required")
			act(h)
			must.Contain(t, raw.ask(secondRound()), want)
			raw.end()
			if all := h.receipts("completed") + h.receipts("failed"); all != 1 {
				t.Errorf("%d receipts", all)
			}
			h.replay()
		})
	}
}

func TestALaterRoundDoesNotStandOnAnotherCallWithItsIndex(t *testing.T) {
	h := newWorkspace(t, samplePolicy+"  mcp__s__confirm: {risk: R1_DRAFT}\n")
	h.owner("policy", "seal", "--new-log", "--yes")
	raw := converse(t, "sdk-server")
	must.Contain(t, raw.ask(firstRound+"}}"), "input_required")
	must.Write(t, h.Path("policy.yaml"), samplePolicy+"  mcp__s__confirm: {deny: true}\n  other: {risk: R0_READ}\n")
	h.owner("policy", "seal", "--new-log", "--yes")
	must.Contain(t, chittest.Run(t, `{"tool":"other"}`, "gate").Stdout, `"allow"`)
	must.Contain(t, raw.ask(secondRound()), "denies")
	raw.end()
}

func TestNoSearchThatNothingWillScreenReachesADeniedFile(t *testing.T) {
	h := newWorkspace(t, "max_risk_auto: R1_DRAFT\ndeny_above: R4_MONEY\npresets: [coding]\ncommands: {grep: R1_DRAFT}\ntools:\n"+
		"  mcp__s__search: {risk: R0_READ, files: {search: path}}\n  mcp__s__shell: {risk: R3_EXECUTE, shell: command}\n")
	write(t, ".env", "A=b\n")
	write(t, "src/a.txt", "A\n")
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	for folder, stopped := range map[string]bool{h.project: true, filepath.Join(h.project, "src"): false} {
		search, line := fmt.Sprintf(`{"path":%q}`, folder), fmt.Sprintf(`{"command":%q}`, "grep -r A "+folder)
		for _, input := range []string{call("1", "search", search), call("1", "shell", line)} {
			out := chittest.Run(t, input, "proxy", "--name", "s", "--base", h.project, "--url", server.URL).Stdout
			if (strings.Contains(out, "chit approve") || strings.Contains(out, "the path")) != stopped {
				t.Errorf("the proxy, given %s: %s", input, out)
			}
		}
		for _, input := range []string{`{"tool":"Grep","args":` + search + "}", `{"tool":"Bash","args":` + line + "}"} {
			if out := chittest.Run(t, input, "gate").Stdout; strings.Contains(out, `"allow"`) == stopped {
				t.Errorf("chit gate, given %s: %s", input, out)
			}
		}
		if out := h.before("1", "mcp__s__search", members{"path": folder}, nil); (out != "silent") != stopped {
			t.Errorf("the hook, in %s: %s", folder, out)
		}
		if out := chittest.Run(t, "", "run", "--", "grep", "-r", "A", folder); (out.Status != 0) != stopped {
			t.Errorf("chit run, in %s: %s", folder, out)
		}
	}
}

func TestWhatTheProtocolNeedsBackIsKept(t *testing.T) {
	newWorkspace(t, samplePolicy)
	random := strings.Repeat("q7Zt3K", 6)
	link := `{"mode":"url","url":"https://example.com/in?access_token=` + random + `"}`
	leak := `"key ` + madeUpKey() + `"`
	for kept, reply := range map[string]string{
		link: `"result":{"resultType":"input_required","inputRequests":{"a":{"method":"elicitation/create","params":` + link + `},` +
			`"b":{"method":"sampling/createMessage","params":{"text":` + leak + `}}}}`,
		"[" + link + "]":                `"error":{"code":-32042,"message":` + leak + `,"data":{"elicitations":[` + link + `]}}`,
		`"handle":"key_` + random + `"`: `"result":{"content":[],"structuredContent":{"handle":"key_` + random + `","note":` + leak + `}}`,
		`"batched"`:                     `"result":{"a":` + leak + `}},{"method":"batched"`,
	} {
		line := `{"id":1,` + reply + `}`
		if kept == `"batched"` {
			line = "[" + line + "]"
		}
		must.Contain(t, relay(t, say("1", line)).Stdout, kept, `"key [REDACTED:API_KEY]"`)
	}
}

func TestRedactedResultsStillFitTheirSchema(t *testing.T) {
	newWorkspace(t, samplePolicy)
	const input = `{"properties":{"password":{"description":"as in password=swordfish"}}}`
	const output = `{"$defs":{"u":{"format":"uri"}},"properties":{"urls":{"items":{"anyOf":[{"$ref":"#/$defs/u"},{"type":"null"}]}},` +
		`"secret":{"enum":["rotated","stale"]},"key":{"pattern":"^ghp_[0-9A-Za-z]{36}$"},"api_key":{"pattern":"^[x-z]+$"}}}`
	c := converse(t, "raw-server")
	tools := `{"id":1,"result":{"tools":[{"name":"get","inputSchema":` + input + `,"outputSchema":` + output + `}]}}`
	must.Contain(t, c.ask(fmt.Sprintf(`{"id":1,"method":"tools/list","params":{"arguments":{"say":%q}}}`, tools)), input)
	result := func(content string) string {
		return c.ask(say("2", `{"id":2,"result":{"content":[],"structuredContent":`+content+`}}`))
	}
	must.Contain(t,
		result(`{"has_password":1,"password":123456,"secret":"rotated","urls":["redis://:swordfish@db"],"key":"`+madeUpKey()+`"}`),
		`"has_password":1,`, `"password":0,`, `"secret":"rotated"`, `"urls":["redacted:secret"]`, `"ghp_`+strings.Repeat("0", 36))
	unfit := result(`{"api_key":"xyzzy"}`)
	must.Contain(t, unfit, `"isError":true`, "the call was made")
	if strings.Contains(unfit, "xyzzy") {
		t.Error(unfit)
	}
}

func TestServerBehindALauncherEndsWithTheProxy(t *testing.T) {
	must.Have(t, "sh", "mkfifo")
	newWorkspace(t, samplePolicy)
	must.Do(t, exec.CommandContext(t.Context(), "mkfifo", "alive").Run())
	c := converse(t, "sh", "-c", "raw-server deaf 3>alive; true")
	alive := must.Get(os.Open("alive"))
	defer alive.Close()
	c.end()
	must.Do(t, alive.SetReadDeadline(time.Now().Add(10*time.Second)))
	if _, err := io.ReadAll(alive); err != nil {
		t.Errorf("the server still holds its pipe: %v", err)
	}
}

func TestAClientThatStopsReadingHoldsTheServerBack(t *testing.T) {
	newWorkspace(t, samplePolicy)
	const calls = 100
	c := converse(t, "raw-server")
	for i := range calls {
		fmt.Fprintln(c.in, call(fmt.Sprint(i), "get", fmt.Sprintf(`{"say":"{\"id\":%d,\"result\":{\"a\":\"PAD\"}}","pad":1000000}`, i)))
	}
	taken := 0
	for before := -1; taken == 0 || taken != before; time.Sleep(time.Second) {
		seen, _ := os.ReadFile("seen")
		before, taken = taken, strings.Count(string(seen), "\n")
	}
	if taken > calls/2 {
		t.Errorf("the server got through %d calls of 1 MB while none was read", taken)
	}
	for range calls {
		must.Contain(t, must.Get(c.out.ReadString('\n'))[:40], `"result"`)
	}
}
