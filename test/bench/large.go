package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/internal/chittest"
)

func init() {
	suite("history-payloads", largePayloads)
	suite("history-identities", manyIdentities)
}

// largePayloads reads one file of payloads that is several times the memory allowed.
func largePayloads(b *Bench) {
	dir, n := b.Path("home"), b.N(300)
	b.gateHome(dir, 20)
	text := strings.Repeat("All work and no play makes for a long file. ", 24_000)
	b.Once(b.gateCommand(dir, n, func(i int) gate.Request {
		return gate.Request{Tool: "search", Session: fmt.Sprint("s", i%2), Args: fmt.Appendf(nil, `{"text":%q}`, text)}
	}))
	for _, command := range []string{"audit show --entry 9 --payloads", "audit show --payloads", "erase --session s1 --yes", "retain"} {
		c := b.Chit(append(strings.Fields(command), "--home", dir, "--passphrase-file", b.Path("passphrase"))...)
		b.Report(Row{Name: fmt.Sprintf("`chit %s`, %d payloads of 1 MB", command, n), Usage: b.Once(c), MaxMiB: replayMiB})
	}
}

// manyIdentities verifies a folder for each identity file. Four times as many may take little over four times as long.
func manyIdentities(b *Bench) {
	first := chittest.NewIdentity(outsideTests{})
	for _, kind := range []struct {
		name string
		exit int
		make func() *chittest.Identity
	}{
		{"identities", 0, func() *chittest.Identity { return chittest.NewIdentity(outsideTests{}) }},
		{"forks of one id", 3, func() *chittest.Identity {
			fork := first.Copy(outsideTests{})
			fork.Rotate("")
			return fork
		}},
	} {
		n, args := b.N(10_000), []string{"verify"}
		args = append(args, make([]string, n)...)
		inParallel(n, func(i int) {
			folder := fmt.Sprint(kind.name, i)
			must(os.Mkdir(b.Path(folder), 0o700))
			b.writeFile(folder+"/motebit.md", string(kind.make().Text()))
			args[1+i] = b.Path(folder)
		})
		quarter, all := b.Chit(args[:1+n/4]...), b.Chit(args...)
		quarter.Exit, all.Exit = kind.exit, kind.exit
		b.Report(Row{
			Name: fmt.Sprintf("`chit verify DIR/*`, %d folders of %s", n, kind.name), Usage: b.Time(all), Count: n,
			Base: b.Time(quarter), Against: "a quarter of them", Within: 5, MaxMiB: replayMiB,
		})
	}
}
