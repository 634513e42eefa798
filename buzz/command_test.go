package buzz_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/vectors"
)

// good is the exit for a valid case of each type, when no head is given.
var good = map[string]int{
	"capability": 0, "signed-grant": 0, "attested-event": 0, "grant": 3, "action-receipt": 3, "audit-log": 3, "buzz-audit-chain": 3,
}

// otherwise lists the cases that chit answers in its own way.
var otherwise = map[string]int{
	"capability/no-owners.json":       3, // a command line cannot spell an empty list of owners
	"capability/no-conditions.json":   3,
	"capability/scope-not-asked.json": 3,
	"capability/two-expiries.json":    1,
	"audit-log/torn-tail.jsonl":       1,
	"grant/no-clock.json":             1,
	"grant/ok-wildcard-opt-in.json":   1,
}

func TestOracleCasesExitExactly(t *testing.T) { runCases(t, vectors.Own("oracle/cases.json"), 71) }
func TestBuzzCasesExitExactly(t *testing.T)   { runCases(t, vectors.Outside(t, "buzz/cases.json"), 26) }

func runCases(t *testing.T, index string, count int) {
	cases, err := canon.Parse(vectors.Read(t, index))
	must.Do(t, err)
	for _, item := range cases.Value().Items() {
		c := item.Doc()
		file, kind := c.Text("file"), c.Text("type")
		want, ours := good[kind]
		if !ours {
			continue
		}
		count--
		if c.Get("valid").Kind() == 'f' {
			want = 1
		}
		if exit, differs := otherwise[file]; differs {
			want = exit
		}
		args := append([]string{"verify", "--json", filepath.Join(filepath.Dir(index), file)}, flagsOf(c.Get("context").Doc())...)
		if kind == "attested-event" {
			args = append(args, "--expect", kind)
		}
		if file == "grant/no-clock.json" {
			args = append(args, "--at", "2026-09-01")
		}
		if head := c.Get("expect").Doc().Text("head"); head != "" && want == 3 && !c.Has("lenient") {
			args, want = append(args, "--head", head), 0
		}
		out := chittest.Run(t, "", args...)
		if line, _ := canon.Parse([]byte(out.Stdout)); out.Status != want || line.Text("type") != kind {
			t.Errorf("%s: want exit %d as %s from %q\n%s", file, want, kind, args, out)
		}
	}
	if count != 0 {
		t.Errorf("%d cases are missing", count)
	}
}

func flagsOf(context canon.Doc) (flags []string) {
	for member, flag := range map[string]string{
		"at": "at", "agentAddress": "agent", "chainId": "chain", "action": "action", "stream": "stream",
	} {
		if value := context.Get(member); !value.Missing() {
			flags = append(flags, fmt.Sprintf("--%s=%s", flag, strings.Trim(string(value), `"`)))
		}
	}
	for _, owner := range context.Get("owners").Items() {
		flags = append(flags, "--owner", owner.Text())
	}
	return flags
}

// Anyone can sign a declaration that verifies, and send it where a capability was asked for.
func TestAnotherKindCannotStandInForACapability(t *testing.T) {
	other := []string{"verify", vectors.Own("motebit/transparency/valid.json")}
	if out := chittest.Run(t, "", other...); out.Status != 0 {
		t.Fatal(out)
	}
	address := "0x" + strings.Repeat("12", 20)
	for _, flag := range [][]string{{"--owner", address}, {"--agent", address}, {"--chain", "1"}, {"--action", "pay"}, {"--stream", "s"}} {
		if out := chittest.Run(t, "", slices.Concat(other, flag)...); out.Status != 1 ||
			!strings.Contains(out.Stdout, flag[0]+" applies only") {
			t.Errorf("%s: %s", flag[0], out)
		}
	}
}
