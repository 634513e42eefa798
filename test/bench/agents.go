package main

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
)

func init() {
	program("mcp-echo", func([]string) {
		for in := bufio.NewScanner(os.Stdin); in.Scan(); {
			got(os.Stdout.Write(searchResult(in.Bytes())))
		}
	})
	suite("hook", hookSuite)
	suite("proxy", proxySuite)
}

// proxyTarget is the most that the proxy should add to a call, in times the floor.
const proxyTarget = 3.5

func searchCall(id int) string {
	const call = `{"id":%d,"jsonrpc":"2.0","method":"tools/call","params":{"name":"search","arguments":{"query":"found %[1]d"}}}`
	return fmt.Sprintf(call+"\n", id)
}

func searchResult(call []byte) []byte {
	id, _, _ := bytes.Cut(call, []byte(","))
	return fmt.Appendf(nil, `%s,"jsonrpc":"2.0","result":{"content":[{"type":"text","text":"found"}]}}`+"\n", id)
}

func (b *Bench) writeFile(name, text string) string {
	must(os.WriteFile(b.Path(name), []byte(text), 0o600))
	return b.Path(name)
}

func hookSuite(b *Bench) {
	b.sealHome("presets: [coding], tools: {note: {risk: R0_READ}}")
	project := b.Path("project")
	must(os.Mkdir(project, 0o700))
	calls := 0
	event := func(name string) {
		b.writeFile("event", fmt.Sprintf(`{"hook_event_name":%q,"session_id":"s","cwd":%q,"tool_use_id":"t%d",`+
			`"tool_name":"Bash","tool_input":{"command":"ls -l"},"tool_response":{"stdout":"main.go"}}`,
			name, project, calls))
	}
	hook, floor := b.Chit("hook"), b.Floor()
	hook.Stdin, floor.Stdin = b.Path("event"), b.Path("event")
	report := func(log string) {
		// A run costs more the longer ago the state was cached, so the fastest run would flatter it.
		var floors, before, after []Usage
		for range 64 {
			calls++
			event("PreToolUse")
			floors = append(floors, b.Once(floor))
			before = append(before, b.Once(hook))
			if len(b.Stdout()) > 0 {
				panic("the call was not allowed: " + string(b.Stdout()))
			}
			event("PostToolUse")
			after = append(after, b.Once(hook))
		}
		b.Report(Row{
			Name: "hook before a tool, median, " + log, Usage: medianUsage(before), Base: medianUsage(floors), Against: "floor",
			Within: 2,
		})
		b.Report(Row{
			Name: "hook after a tool, median, " + log, Usage: medianUsage(after), Base: medianUsage(floors), Against: "floor",
			Within: 2,
		})
	}
	report("new log")

	n := b.N(200_000)
	grow := b.Chit("gate")
	grow.Stdin = b.writeFile("requests", strings.Repeat(`{"tool":"note"}`+"\n", n))
	b.Once(grow)
	report(fmt.Sprintf("log of %d entries", n))
}

func medianUsage(runs []Usage) Usage {
	slices.SortFunc(runs, func(a, b Usage) int { return cmp.Compare(a.CPU, b.CPU) })
	cpu := runs[len(runs)/2].CPU
	slices.SortFunc(runs, func(a, b Usage) int { return cmp.Compare(a.Wall, b.Wall) })
	return Usage{Wall: runs[len(runs)/2].Wall, CPU: cpu}
}

// sealHome makes a home whose policy has the usual thresholds, and more in YAML's flow style.
func (b *Bench) sealHome(more string) {
	pass := b.writeFile("pass", "a passphrase for the benchmark\n")
	b.Once(b.Chit("init", "--no-keyring", "--passphrase-file", pass))
	b.Once(b.Chit("policy", "seal", "--passphrase-file", pass, b.writeFile("policy.yaml",
		"{max_risk_auto: R1_DRAFT, require_approval_above: R1_DRAFT, deny_above: R4_MONEY, "+more+"}")))
}

func proxySuite(b *Bench) {
	b.sealHome("tools: {mcp__s__search: {risk: R0_READ}}")
	n := max(b.N(2000), 200)
	server := b.Program("mcp-echo")
	direct := b.callInTurn(server, n)
	proxied := b.callInTurn(b.Chit(slices.Concat([]string{"proxy", "--name", "s", "--"}, server.Args)...), n)
	floor := b.callInTurn(b.Floor(), n)
	added := Usage{Wall: proxied.Wall - direct.Wall, CPU: proxied.CPU - direct.CPU}
	b.Report(Row{
		Name: fmt.Sprintf("time that the proxy adds to %d calls, one at a time", n), Usage: added, Count: n, Base: floor,
		Against: "floor", Within: proxyTarget,
	})
}

// callInTurn makes n small calls, each after the answer to the last.
func (b *Bench) callInTurn(c Command, n int) Usage {
	cmd := c.Cmd()
	in := got(cmd.StdinPipe())
	out := bufio.NewScanner(got(cmd.StdoutPipe()))
	must(cmd.Start())
	u := b.Func(func() {
		for i := range n {
			got(io.WriteString(in, searchCall(i)))
			if !out.Scan() || !bytes.Contains(out.Bytes(), []byte(`"found`)) {
				panic("the call failed: " + out.Text())
			}
		}
	})
	must(in.Close())
	must(cmd.Wait())
	return Usage{Wall: u.Wall, CPU: cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()}
}
