package main

import (
	"bufio"
	"context"
	"crypto"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/gate/testdata/rawlog"
	"github.com/chit/chit/governance"
	arguments "github.com/chit/chit/governance/facts"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/payload"
)

const replayMiB = 128

func init() {
	suite("gate-decide", pureDecisions)
	suite("gate-durable", durableDecisions)
	suite("gate-replay", replayCommits)
	suite("gate-replay-long", replayLong)
}

// manyRules is a policy with n rules, half of them patterns, beside those that the requests use.
func manyRules(n int) string {
	text := "max_risk_auto: R1_DRAFT\nrequire_approval_above: R1_DRAFT\ndeny_above: R4_MONEY\ntools:\n" +
		"  search: {risk: R0_READ}\n  fetch: {risk: R1_DRAFT, hosts: {arg: url, allow: [example.com]}}\n" +
		"  drop_table: {risk: R3_EXECUTE, deny: true}\n  \"mcp__bank__*\": {risk: R4_MONEY, amount: amount_micro, counterparty: to}\n"
	var more strings.Builder
	for i := range (n - 4) / 2 {
		fmt.Fprintf(&more, "  tool_%d: {risk: R2_WRITE}\n  \"mcp__server%d__*\": {risk: R2_WRITE}\n", i, i)
	}
	return text + more.String()
}

const conditionRule = `  run_sql:
    risk: R3_EXECUTE
    require: [{arg: notify, emails: [example.com]}]
    cases:
      - {when: [{arg: query, matches: '(?is)\s*select\s[^;]*'}], risk: R0_READ}
      - {when: [{arg: query, contains: '(?i)\bdrop\b'}], deny: true}
`

func pureDecisions(b *Bench) {
	h := b.libraryHome("home", manyRules(200))
	for i := range 99 {
		h.Grant(fmt.Sprintf("tool_%d,mcp__server%d__write", i, i), time.Hour, chittest.Lifetime(1e9))
	}
	h.Grant("mcp__bank__pay", time.Hour, chittest.Lifetime(1e9))
	h.Restart()
	state := h.State()
	rules, now := state.Governance.SealedPolicy, time.Now().UnixMilli()
	n := b.N(20_000)
	public, private, _ := ed25519.GenerateKey(nil)
	message := make([]byte, 450)
	signature := ed25519.Sign(private, message)
	base := b.Func(func() {
		for range n {
			ed25519.Verify(public, message, signature)
		}
	})
	b.Report(Row{Name: "one `crypto/ed25519` verification", Usage: base, Count: n})
	// The worst case: no exact rule, so every pattern is tried, and only the last grant covers it.
	facts := &governance.Facts{
		Tool: "mcp__bank__pay", Sender: policy.LocalSender, ArgsHash: strings.Repeat("0", 64), Amount: 5, Counterparty: "a",
	}
	b.Report(Row{Name: "`Decide`, 200 rules and 100 live grants, worst case", Count: n,
		Base: base, Against: "that", Faster: 10, Usage: b.Func(func() {
			for range n {
				if governance.Decide(rules, state, facts, now).Decision != governance.Allow {
					panic("the payment was not allowed")
				}
			}
		})})
	guarded := governance.Draft(got(policy.Parse([]byte(manyRules(200) + conditionRule))))
	args := []byte(`{"notify":"ann@example.com","query":"select name from customers where id = 7"}`)
	b.Report(Row{Name: "reading a call's conditions and `Decide`, 200 rules", Count: n,
		Base: base, Against: "that", Faster: 1, Usage: b.Func(func() {
			for range n {
				read := governance.Facts{Tool: "run_sql", Sender: policy.LocalSender}
				arguments.Reader{}.Read(&read, new(guarded.Rule(read.Tool)), args)
				if governance.Decide(guarded, state, &read, now).Decision != governance.Allow {
					panic("the query was not allowed")
				}
			}
		})})
}

// gateHome makes a home with a policy of so many rules and a grant to pay, and gives the agent's key.
func (b *Bench) gateHome(dir string, rules int) crypto.Signer {
	pass, policy := b.Path("passphrase"), b.Path("policy.yaml")
	must(os.WriteFile(pass, []byte(benchPassphrase), 0o600))
	must(os.WriteFile(policy, []byte(manyRules(rules)), 0o600))
	for _, args := range [][]string{
		{"init", "--no-keyring"}, {"policy", "seal", policy},
		{"grant", "issue", "--scope", "mcp__bank__pay", "--max-micro", "9000000000000000", "--ttl", "24h"},
	} {
		b.Once(b.Chit(append(args, "--home", dir, "--passphrase-file", pass)...))
	}
	keyFile := dir + ".pem"
	b.Once(b.Chit("identity", "export", "--agent", "-o", keyFile, "--home", dir, "--passphrase-file", pass))
	defer os.Remove(keyFile)
	block, _ := pem.Decode(got(os.ReadFile(keyFile)))
	return got(x509.ParsePKCS8PrivateKey(block.Bytes)).(crypto.Signer)
}

// someRequest is a read, a guarded fetch or a payment under the grant.
func someRequest(i int) gate.Request {
	r := gate.Request{ID: fmt.Sprint("c", i), Session: fmt.Sprint("s", i/50)}
	switch rand.IntN(3) {
	case 0:
		r.Tool = "search"
		r.Args = fmt.Appendf(nil, `{"query":"the price of item %d in the catalogue","limit":10}`, rand.IntN(1e6))
	case 1:
		r.Tool = "fetch"
		r.Args = fmt.Appendf(nil, `{"url":"https://example.com/pages/%d"}`, rand.IntN(1e6))
	default:
		r.Tool = "mcp__bank__pay"
		r.Args = fmt.Appendf(nil, `{"to":"payee-%d","amount_micro":%d}`, rand.IntN(100), 1+rand.IntN(1e6))
	}
	return r
}

func (b *Bench) gateCommand(dir string, n int, request func(int) gate.Request) Command {
	c := b.Chit("gate", "--home", dir)
	c.Stdin = b.Path(fmt.Sprint("requests", n))
	writeFile(c.Stdin, func(w *bufio.Writer) {
		for i := range n {
			r := request(i)
			fmt.Fprintf(w, `{"id":%q,"session":%q,"tool":%q,"args":%s}`+"\n", r.ID, r.Session, r.Tool, r.Args)
		}
	})
	return c
}

func durableDecisions(b *Bench) {
	const goroutines = 64
	n, dir := goroutines*b.N(500), b.Path("home")
	agent := b.gateHome(dir, 20)
	base := b.Sync(n)
	b.Report(Row{Name: fmt.Sprintf("*sync*, %d entries", n), Usage: base, Count: n})
	g := got(gate.Open(context.Background(), dir, agent))
	b.Report(Row{Name: "durable decisions from 64 goroutines", Count: n, Base: base, Against: "*sync*", Faster: 4, Usage: b.Func(func() {
		var running sync.WaitGroup
		for first := range goroutines {
			running.Go(func() {
				for i := first; i < n; i += goroutines {
					if !got(g.Decide(context.Background(), someRequest(i))).Allowed() {
						panic("a request was not allowed")
					}
				}
			})
		}
		running.Wait()
	})})
	must(g.Close())
	b.Report(Row{
		Name: "piped into `chit gate`", Usage: b.Time(b.gateCommand(dir, n, someRequest)), Count: n, Base: base, Against: "*sync*",
		Faster: 4,
	})

	long := b.Path("long")
	b.gateHome(long, 2000)
	b.Report(Row{
		Name: "the same, with 2,000 rules", Usage: b.Time(b.gateCommand(long, n, someRequest)), Count: n, Base: base, Against: "*sync*",
	})
	text := strings.Repeat("All work and no play makes for a long file. ", 24_000)
	b.Report(Row{Name: "piped into `chit gate`, 1 MB of arguments each", Count: 200,
		Usage: b.Time(b.gateCommand(dir, 200, func(int) gate.Request {
			return gate.Request{Tool: "search", Args: fmt.Appendf(nil, `{"text":%q}`, text)}
		}))})
}

// lengthen appends n decisions in commits of a given size. It appends them
// itself, so that the size of a commit is exact; replay decides them again.
func lengthen(dir string, agent crypto.Signer, n, commit int) {
	log, names := got(rawlog.Open(dir)), got(gate.LoadPseudonyms(dir))
	defer log.Close()
	for first := 0; first < n; first += commit {
		for i := first; i < min(first+commit, n); i++ {
			r := someRequest(i)
			hash := (&payload.Payload{Salt: payload.NewSalt(), Value: string(r.Args)}).Hash()
			facts := governance.Facts{Tool: r.Tool, Sender: policy.LocalSender, Session: names.Session(r.Session), ArgsHash: hash}
			switch r.Tool {
			case "fetch":
				facts.Host = "example.com"
			case "mcp__bank__pay":
				facts.Amount = 1 + rand.Int64N(1e6)
				facts.Counterparty = names.Counterparty(fmt.Sprint(rand.IntN(100)))
			}
			got(rawlog.AppendDecision(log, facts, time.Now()))
		}
		must(log.Commit(agent))
	}
}

// joined is a log's entries as one file, for the links baseline.
func (b *Bench) joined(dir string) string {
	writeFile(b.Path("joined.jsonl"), func(w *bufio.Writer) {
		for _, name := range got(filepath.Glob(filepath.Join(dir, homedir.LogDir, "*.jsonl"))) {
			file := got(os.Open(name))
			got(io.Copy(w, file))
			must(file.Close())
		}
	})
	return b.Path("joined.jsonl")
}

func replayCommits(b *Bench) {
	n, receipts := b.N(1_000_000), b.N(50_000)
	writeReceipts(b.Path("receipts.jsonl"), receipts, 1)
	batch := b.Baseline("batch", b.Path("receipts.jsonl"), 0)
	for _, commit := range []int{64, 1} {
		dir := b.Path(fmt.Sprint("home", commit))
		agent, fresh := b.gateHome(dir, 20), Usage{}
		one := b.gateCommand(dir, 1, someRequest)
		one.Runs = shortRuns
		if commit == 64 {
			fresh = b.Time(one)
		}
		lengthen(dir, agent, n, commit)
		if commit == 64 {
			b.Report(Row{Name: "one `chit gate` call on a new log", Usage: fresh})
			b.Report(Row{Name: fmt.Sprintf("on a log of %d entries", n), Usage: b.Time(one), Base: fresh, Against: "a new log", Within: 1.5})
		}
		base, share := b.Baseline("links", b.joined(dir), 0), float64(n/commit)/float64(receipts)
		base = Usage{Wall: base.Wall + time.Duration(share*float64(batch.Wall)), CPU: base.CPU + time.Duration(share*float64(batch.CPU))}
		b.Report(Row{
			Name:  fmt.Sprintf("`chit audit replay`, %d entries in commits of %d", n, commit),
			Usage: b.Time(b.Chit("audit", "replay", "--home", dir)),
			Count: n, Base: base, Against: "*links* plus *batch*", Faster: 1, MaxMiB: replayMiB,
		})
		must(os.RemoveAll(dir))
	}
}

func replayLong(b *Bench) {
	n, dir := b.N(10_000_000), b.Path("home")
	lengthen(dir, b.gateHome(dir, 20), n, 64)
	b.Report(Row{
		Name: fmt.Sprintf("`chit audit replay`, %d entries", n), Usage: b.Once(b.Chit("audit", "replay", "--home", dir)), Count: n,
		MaxMiB: replayMiB,
	})
}
