package main

import (
	"archive/zip"
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"time"
)

const capMiB = 256

func init() { suite("limits", pastLimits) }

// pastLimits times the refusal of input past each stated limit, with the process's memory capped.
func pastLimits(b *Bench) {
	dir := b.Path("home")
	b.gateHome(dir, 20)
	refused := func(name, text, why string, exit int, args ...string) {
		path := b.Path("input")
		must(os.WriteFile(path, []byte(text), 0o600))
		c := b.Chit(args...)
		c.Args = append([]string{"/bin/sh", "-c", fmt.Sprintf(`ulimit -d %d; exec "$@" 2>&1`, capMiB<<10), "sh"}, c.Args...)
		c.Exit = exit
		if args[0] == "gate" {
			c.Stdin = path
		} else if args[0] != "arm" {
			c.Args = append(c.Args, path)
		}
		usage := b.Time(c)
		if !bytes.Contains(b.Stdout(), []byte(why)) {
			panic(fmt.Sprintf("%s was not refused for %q: %.500s", name, why, b.Stdout()))
		}
		b.Report(Row{Name: "refusing " + name, Usage: usage, MaxWall: time.Second, MaxMiB: capMiB})
	}
	huge := strings.Repeat("x", 100<<20)
	deep := strings.Repeat("[", 1_000_000)
	refused("a line of 100 MiB", `{"task_id":"`+huge+`"}`, "16 MiB", 1, "verify")
	refused("an identity file of 100 MiB", "---\nmotebit_id: "+huge, "16 MiB", 1, "verify")
	refused("JSON a million deep", `{"task_id":`+deep, "128", 1, "verify")
	refused("a request of 100 MiB", `{"tool":"search","args":{"q":"`+huge+`"}}`, "16 MiB", 2, "gate")
	refused("a request a million deep", `{"tool":"search","args":{"q":`+deep, "bad_request", 1, "gate")
	refused("a policy of 2 MiB", "# "+huge[:2<<20], "1 MiB", 1, "policy", "check")
	refused("a policy a million deep", "tools: "+deep, "depth", 1, "policy", "check")
	aliases := "tools:\n  a0: &a0 {risk: R0_READ}\n"
	for i := range 30 {
		aliases += fmt.Sprintf("  a%d: &a%[1]d {risk: [%s]}\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 10))
	}
	refused("YAML aliases that expand to 10^30", aliases, "line 3", 1, "policy", "check")
	refused("a zip that expands to 1 GiB", b.zipBomb(), "unpack", 1, "verify")

	vault := got(os.ReadFile(b.Path("home", "vault.age")))
	must(os.WriteFile(b.Path("home", "vault.age"), regexp.MustCompile(`(?m)^(-> scrypt \S+) \d+$`).ReplaceAll(vault, []byte("$1 30")), 0o600))
	refused("a vault with a scrypt cost of 2^30", "", "work factor", 2, "arm", "--passphrase-file", b.Path("passphrase"))
}

// zipBomb is a real bundle with one more segment, of blank lines.
func (b *Bench) zipBomb() string {
	b.Once(b.Chit("audit", "export", "-o", b.Path("bundle.zip")))
	bundle := got(zip.OpenReader(b.Path("bundle.zip")))
	defer bundle.Close()
	writeFile(b.Path("bomb.zip"), func(w *bufio.Writer) {
		bomb := zip.NewWriter(w)
		for _, file := range bundle.File {
			must(bomb.Copy(file))
		}
		segment := got(bomb.Create("log/entries-000000000003.jsonl"))
		blank := strings.Repeat("\n", 1<<20)
		for range 1 << 10 {
			got(io.WriteString(segment, blank))
		}
		must(bomb.Close())
	})
	return string(got(os.ReadFile(b.Path("bomb.zip"))))
}
