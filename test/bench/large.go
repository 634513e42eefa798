package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"filippo.io/age"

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
	run := func(command string) Usage {
		return b.Once(b.Chit(append(strings.Fields(command), "--home", dir, "--passphrase-file", b.Path("passphrase"))...))
	}
	b.Report(Row{
		Name:  fmt.Sprintf("`chit audit show --payloads`, %d payloads of 1 MB, with the vault's scrypt", n),
		Usage: run("audit show --payloads"), MaxMiB: scryptMiB + 64,
	})
	b.cheapenVault(dir)
	commands := []string{"audit show --entry 9 --payloads", "audit show --payloads", "doctor", "backup -o -", "erase --session s1 --yes"}
	for _, command := range commands {
		b.Report(Row{Name: fmt.Sprintf("`chit %s`, without it", command), Usage: run(command), MaxMiB: replayMiB})
	}
	b.Once(b.Chit("policy", "seal", b.writeFile("brief.yaml", manyRules(20)+"retention_days: {none: 0}\n"),
		"--home", dir, "--passphrase-file", b.Path("passphrase")))
	b.Report(Row{Name: "`chit retain`, when all the rest are due", Usage: run("retain"), MaxMiB: replayMiB})
	if len(b.Stdout()) == 0 {
		panic("retain erased nothing")
	}
}

// scryptMiB is what opening the vault takes for a moment.
const scryptMiB = 256

// cheapenVault encrypts a home's vault again at scrypt's least cost, so that a command's peak memory is that of its own work.
func (b *Bench) cheapenVault(dir string) {
	sealed := got(os.ReadFile(filepath.Join(dir, "vault.age")))
	b.writeCheapVault(dir, got(age.Decrypt(bytes.NewReader(sealed), got(age.NewScryptIdentity(benchPassphrase)))))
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
