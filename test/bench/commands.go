package main

import (
	"crypto/ed25519"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/facts"
	"github.com/chit/chit/governance/policy"
)

func init() {
	suite("gate-commands", commandDecisions)
	suite("policy-test", policyCases)
}

func policyCases(b *Bench) {
	rules := b.writeFile("policy.yaml", manyRules(100)+"presets: [coding]\n")
	for _, n := range []int{10, 1000, 10_000} {
		var cases strings.Builder
		for i := range n {
			fmt.Fprintf(&cases, `{"tool":"Bash","args":{"command":"grep -n x%d main.go | head"},"expect":"allow"}`+"\n", i)
		}
		test := b.Chit("policy", "test", b.writeFile("cases", cases.String()), "--policy", rules)
		b.Report(Row{Name: fmt.Sprintf("`chit policy test`, %d command lines", n), Usage: b.Time(test), Count: n})
	}
}

func commandDecisions(b *Bench) {
	text := manyRules(100) + "presets: [coding]\ncommands:\n"
	for i := range 100 {
		text += fmt.Sprintf("  program%d verb: R1_DRAFT\n", i)
	}
	rules := governance.Draft(got(policy.Parse([]byte(text))))
	state := governance.NewState()
	project := b.Path("project")
	must(os.MkdirAll(project+"/.git", 0o700))
	must(os.MkdirAll(project+"/src", 0o700))
	n := b.N(10_000)
	message := make([]byte, 450)
	home := b.Path("home")
	hash := strings.Repeat("0", 64)
	public, private, _ := ed25519.GenerateKey(nil)
	signature := ed25519.Sign(private, message)
	base := b.Func(func() {
		for range n {
			ed25519.Verify(public, message, signature)
		}
	})
	decide := func(line string) governance.Decision {
		f := governance.Facts{Tool: "Bash", Sender: policy.LocalSender, ArgsHash: hash}
		rule := rules.Rule("Bash")
		site := facts.Site{Policy: rules, Dir: project, Home: home}
		site.Read(&f, &rule, []byte(`{"command":"`+line+`"}`), false)
		return governance.Decide(rules, state, &f, time.Now().UnixMilli()).Decision
	}
	b.Report(Row{Name: "a command line parsed and decided, `coding` and 200 more rules", Count: n,
		Base: base, Against: "one `crypto/ed25519` verification", Faster: 1, Usage: b.Func(func() {
			for range n {
				if decide("git status && grep -rn TODO src | head -20") != governance.Allow {
					panic("the line was not lowered")
				}
			}
		})})
}
