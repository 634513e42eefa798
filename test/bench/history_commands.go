package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"filippo.io/age"

	"github.com/chit/chit/internal/chittest"
)

const benchPassphrase = "a passphrase for the benchmark"

// giveVault stores a library home's keys as `chit init` would, but at scrypt's least cost.
func (b *Bench) giveVault(h *chittest.Home) {
	b.writeFile("passphrase", benchPassphrase)
	plain := fmt.Appendf(nil, `{"version":1,"owner_seeds":["%x"],"agent_seeds":["%x"],"payload_identities":[%q]}`,
		h.Owner.Key.Seed(), h.Agent.Key.Seed(), h.PayloadKey)
	b.writeCheapVault(h.Dir, bytes.NewReader(plain))
}

func (b *Bench) writeCheapVault(dir string, plain io.Reader) {
	to := got(age.NewScryptRecipient(benchPassphrase))
	to.SetWorkFactor(1)
	must(os.WriteFile(filepath.Join(dir, "vault.age"), got(io.ReadAll(got(age.EncryptReader(plain, to)))), 0o600))
}

// cheapChit is chit as tests build it. It writes vaults at scrypt's least cost, so its peak memory is that of its own work.
func (b *Bench) cheapChit(args ...string) Command {
	const name = "chit-cheap"
	if _, err := os.Stat(filepath.Join(b.bin, name)); err != nil {
		goBuild("-tags", "chittest", "-o", filepath.Join(b.bin, name), commandsPath+"chit")
	}
	return b.binary(name, args)
}

// A reading is a command that reads a whole log or its payloads. In its line, a word that starts with @ is a file of the suite.
type reading struct {
	line   string
	when   string // ends the name of its row
	spoils string // a file of the home that is removed first
}

// readings each go on from the home as the one before left it.
var readings = []reading{
	{line: "verify @old/log"},
	{line: "audit replay"},
	{line: "audit replay --policy @old/policy.yaml"},
	{line: "audit show"},
	{line: "audit show --ocsf"},
	{line: "audit show --payloads"},
	{line: "audit export -o @bundle.zip"},
	{line: "audit report -o @report.html"},
	{line: "policy suggest --from-log"},
	{line: "doctor"},
	{line: "repair --yes", when: ", of a sound home"},
	{line: "gate", when: ", with no cache", spoils: "state"},
	{line: "erase --session timed1 --yes"},
	{line: "retain"},
	{line: "backup -o @backup"},
	{line: "restore @backup --no-keyring --home @restored"},
	{line: "repair --yes", when: ", with a loss", spoils: "high-water"},
	{line: "policy seal --new-log --yes"},
	{line: "audit replay", when: ", of the new log"},
}

// measureReadings reports the memory of each reading of a home, apart from scrypt's. The last row shows that the two do not add up.
func (b *Bench) measureReadings(h *chittest.Home, policy string) {
	b.giveVault(h)
	must(os.WriteFile(h.Path("policy.yaml"), []byte(policy), 0o600))
	b.Once(b.cheapChit(b.arguments(h, "repair --yes")...)) // it adds the spare vault
	for _, r := range readings {
		if r.spoils != "" {
			must(os.Remove(h.Path(r.spoils)))
		}
		c := b.cheapChit(b.arguments(h, r.line)...)
		c.Stdin = b.writeFile("request", `{"tool":"search"}`+"\n")
		name, _, _ := strings.Cut(r.line, " @")
		name = strings.TrimSuffix(strings.TrimSuffix(name, " --yes"), " -o")
		b.Report(Row{Name: fmt.Sprintf("`chit %s`%s", name, r.when), Usage: b.Once(c), MaxMiB: replayMiB})
	}
	must(os.Remove(h.Path("high-water")))
	b.Report(Row{
		Name:  "`chit repair`, with a loss and the vault's real scrypt",
		Usage: b.Once(b.Chit(b.arguments(h, "repair --yes")...)), MaxMiB: scryptMiB + 64,
	})
}

// arguments gives the words of a reading's line, for a home that has the benchmark's vault.
func (b *Bench) arguments(h *chittest.Home, line string) []string {
	args := []string{"--home", h.Dir, "--passphrase-file", b.Path("passphrase")}
	if strings.HasPrefix(line, "verify") {
		args = nil
	}
	for word := range strings.FieldsSeq(line) {
		if name, isFile := strings.CutPrefix(word, "@"); isFile {
			word = b.Path(name)
		}
		args = append(args, word)
	}
	return args
}
