package main

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
)

func init() {
	program("mcp-echo", func([]string) {
		for in := bufio.NewScanner(os.Stdin); in.Scan(); {
			id, _, _ := bytes.Cut(in.Bytes(), []byte(","))
			fmt.Printf(`%s,"jsonrpc":"2.0","result":{"content":[{"type":"text","text":"found"}]}}`+"\n", id)
		}
	})
	suite("hook", hookSuite)
	suite("proxy", proxySuite)
}

func (b *Bench) writeFile(name, text string) string {
	must(os.WriteFile(b.Path(name), []byte(text), 0o600))
	return b.Path(name)
}

func hookSuite(b *Bench) {
	b.Once(b.Chit("init", "--no-keyring", "--passphrase-file", b.writeFile("pass", "a passphrase for the benchmark\n")))
	input := fmt.Sprintf(`{"file_path":%q}`, b.Path("main.go"))
	calls := 0
	event := func(name string) {
		b.writeFile("event", fmt.Sprintf(`{"hook_event_name":%q,"session_id":"s","cwd":%q,"tool_use_id":"t%d",`+
			`"tool_name":"Read","tool_input":%s,"tool_response":{"content":"package main"}}`,
			name, b.Dir, calls, input))
	}
	hook := b.Chit("hook")
	hook.Stdin = b.Path("event")
	report := func(log string) {
		// A run costs more the longer ago the state was cached, so the fastest run would flatter it.
		var version, before, after []Usage
		for range 64 {
			calls++
			version = append(version, b.Once(b.Chit("--version")))
			event("PreToolUse")
			before = append(before, b.Once(hook))
			if len(b.Stdout()) > 0 {
				panic("the call was not allowed: " + string(b.Stdout()))
			}
			event("PostToolUse")
			after = append(after, b.Once(hook))
		}
		b.Report(Row{
			Name: "hook before a tool, median, " + log, Usage: medianUsage(before), Base: medianUsage(version), Against: "--version",
			Within: 2.5,
		})
		b.Report(Row{
			Name: "hook after a tool, median, " + log, Usage: medianUsage(after), Base: medianUsage(version), Against: "--version",
			Within: 2.5,
		})
	}
	report("new log")

	n := b.N(200_000)
	grow := b.Chit("gate")
	grow.Stdin = b.writeFile("requests", strings.Repeat(`{"tool":"TodoWrite"}`+"\n", n))
	b.Once(grow)
	report(fmt.Sprintf("log of %d entries", n))
}

func medianUsage(runs []Usage) Usage {
	slices.SortFunc(runs, func(a, b Usage) int { return cmp.Compare(a.CPU, b.CPU) })
	cpu := runs[len(runs)/2].CPU
	slices.SortFunc(runs, func(a, b Usage) int { return cmp.Compare(a.Wall, b.Wall) })
	return Usage{Wall: runs[len(runs)/2].Wall, CPU: cpu}
}

func proxySuite(b *Bench) {
	pass := b.writeFile("pass", "a passphrase for the benchmark\n")
	b.Once(b.Chit("init", "--no-keyring", "--passphrase-file", pass))
	b.Once(b.Chit("policy", "seal", "--passphrase-file", pass, b.writeFile("policy.yaml",
		"{max_risk_auto: R1_DRAFT, require_approval_above: R1_DRAFT, deny_above: R4_MONEY, tools: {mcp__s__search: {risk: R0_READ}}}")))
	n := max(b.N(2000), 200)
	server := b.Program("mcp-echo")
	direct := b.callInTurn(server, n)
	proxied := b.callInTurn(b.Chit(slices.Concat([]string{"proxy", "--name", "s", "--"}, server.Args)...), n)
	added := Usage{Wall: proxied.Wall - direct.Wall, CPU: proxied.CPU - direct.CPU}
	b.Report(Row{
		Name: fmt.Sprintf("time that the proxy adds to %d calls, one at a time", n), Usage: added, Count: n, Base: b.Sync(n),
		Against: "sync", Within: 10,
	})
}

// callInTurn makes n small calls, each after the answer to the last.
func (b *Bench) callInTurn(c Command, n int) Usage {
	cmd := c.Cmd()
	in, out := got(cmd.StdinPipe()), bufio.NewScanner(got(cmd.StdoutPipe()))
	must(cmd.Start())
	u := b.Func(func() {
		for i := range n {
			got(fmt.Fprintf(in, `{"id":%d,"jsonrpc":"2.0","method":"tools/call","params":{"name":"search","arguments":{"query":"item %[1]d"}}}`+
				"\n", i))
			if !out.Scan() || !bytes.Contains(out.Bytes(), []byte(`"found"`)) {
				panic("the call failed: " + out.Text())
			}
		}
	})
	must(in.Close())
	must(cmd.Wait())
	return Usage{Wall: u.Wall, CPU: cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()}
}
