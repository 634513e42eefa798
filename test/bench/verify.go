package main

import (
	"bufio"
	"bytes"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"os"

	_ "github.com/ncruces/go-sqlite3/driver" // for database/sql

	"github.com/chit/chit/internal/canon"
)

const verifyMiB = 64

func init() {
	suite("verify-receipts", manyReceipts)
	suite("verify-signers", manySigners)
	suite("verify-chain", longChain)
	suite("verify-files", manyFiles)
	suite("verify-one", oneReceipt)
}

func manyReceipts(b *Bench) {
	n, path := b.N(200_000), b.Path("receipts.jsonl")
	writeReceipts(path, n, 16)
	b.Report(Row{Name: fmt.Sprintf("*stdlib*, %d receipts from 16 signers", n), Usage: b.Baseline("stdlib", path, 0), Count: n})
	base := b.Baseline("batch", path, 0)
	b.Report(Row{Name: "*batch*, the same", Usage: base, Count: n})
	row := func(name string, faster float64, args ...string) {
		b.Report(Row{Name: name, Usage: b.Time(b.Chit(args...)), Count: n, Base: base, Against: "*batch*", Faster: faster, MaxMiB: verifyMiB})
	}
	row("`chit verify`, the same", 1.5, "verify", path)
	row("with `--json`", 0, "verify", "--json", path)
	writeFile(b.Path("array.json"), func(w *bufio.Writer) {
		lines := bytes.TrimSpace(got(os.ReadFile(path)))
		got(fmt.Fprintf(w, "[%s]", bytes.ReplaceAll(lines, []byte("\n"), []byte(","))))
	})
	row("with `--list`", 0, "verify", "--list", path)
	row("as one JSON array", 0, "verify", b.Path("array.json"))
	someBad(b, b.N(50_000), 16, "16 signers")
}

func manySigners(b *Bench) {
	n, path := b.N(50_000), b.Path("receipts.jsonl")
	writeReceipts(path, n, 0)
	base := b.Baseline("batch-uncached", path, 0)
	b.Report(Row{Name: fmt.Sprintf("*batch* with no key cache, %d receipts from as many signers", n), Usage: base, Count: n})
	b.Report(Row{
		Name: "`chit verify`, the same", Usage: b.Time(b.Chit("verify", path)), Count: n,
		Base: base, Against: "*batch* with no key cache", Faster: 1, MaxMiB: verifyMiB,
	})
	someBad(b, n, 0, "as many signers")
}

// someBad spoils one receipt in each hundred.
func someBad(b *Bench, n, signers int, from string) {
	path := b.Path("receipts.jsonl")
	var bad []int
	for line := 1; line <= n; line += 100 {
		bad = append(bad, line+rand.IntN(min(100, n-line+1)))
	}
	writeReceipts(path, n, signers, bad...)
	base := b.Baseline("stdlib", path, len(bad))
	b.Report(Row{Name: fmt.Sprintf("*stdlib*, %d receipts from %s, one in a hundred bad", n, from), Usage: base, Count: n})
	c := b.Chit("verify", path)
	c.Exit = 1
	usage := b.Time(c)
	out, named := b.Stdout(), 0
	for _, line := range bad {
		named += bytes.Count(out, fmt.Appendf(nil, "INVALID (receipt) %s:%d\n", path, line))
	}
	b.Report(Row{
		Name: "`chit verify`, the same", Usage: usage, Count: n, Base: base, Against: "*stdlib*", Faster: 1, MaxMiB: verifyMiB,
		Figure: fmt.Sprintf("%d of %d named", named, len(bad)), Goal: "all and no other",
		Missed: named != len(bad) || named != bytes.Count(out, []byte("INVALID")),
	})
}

func longChain(b *Bench) {
	n, path := b.N(1_000_000), b.Path("chain.jsonl")
	head := writeChain(path, n)
	base := b.Baseline("links", path, 0)
	b.Report(Row{Name: fmt.Sprintf("*links*, a chain of %d entries", n), Usage: base, Count: n})
	b.Report(Row{
		Name: "`chit verify`, the same", Usage: b.Time(b.Chit("verify", "--head", head, path)), Count: n,
		Base: base, Against: "*links*", Faster: 2, MaxMiB: verifyMiB,
	})

	n = b.N(100_000)
	head = writeChain(path, n)
	writeDatabase(b.Path("motebit.db"), got(os.ReadFile(path)))
	usage := b.Time(b.Chit("verify", "--head", head, b.Path("motebit.db")))
	b.Report(Row{Name: fmt.Sprintf("`chit verify`, %d entries in SQLite", n), Usage: usage, Count: n, MaxMiB: verifyMiB})
}

func writeDatabase(path string, chain []byte) {
	db := got(sql.Open("sqlite3", path))
	got(db.Exec(`CREATE TABLE audit_chain (seq INTEGER PRIMARY KEY AUTOINCREMENT,
		entry_id, timestamp, event_type, actor_id, data, previous_hash, hash)`))
	tx := got(db.Begin())
	insert := got(tx.Prepare(`INSERT INTO audit_chain VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)`))
	for line := range bytes.Lines(chain) {
		e := got(canon.Parse(line))
		got(insert.Exec(e.Text("entry_id"), e.Int("timestamp"), e.Text("event_type"), e.Text("actor_id"),
			string(e.Get("data")), e.Text("previous_hash"), e.Text("hash")))
	}
	must(tx.Commit())
	must(db.Close())
}

func manyFiles(b *Bench) {
	n, s := b.N(20_000), newSigner()
	must(os.Mkdir(b.Path("receipts"), 0o700))
	for i := range n {
		must(os.WriteFile(b.Path("receipts", fmt.Sprintf("%d.json", i)), s.receipt(i, false), 0o600))
	}
	usage := b.Time(b.Chit("verify", b.Path("receipts")))
	b.Report(Row{Name: fmt.Sprintf("`chit verify`, a folder of %d receipts", n), Usage: usage, Count: n, MaxMiB: verifyMiB})
}

func oneReceipt(b *Bench) {
	writeReceipts(b.Path("one.json"), 1, 1)
	b.Report(Row{Name: "`chit --version`", Usage: b.Version()})
	c := b.Chit("verify", b.Path("one.json"))
	c.Runs = shortRuns
	b.Report(Row{Name: "`chit verify`, one receipt", Usage: b.Time(c), Base: b.Version(), Against: "`chit --version`", Within: 1.5})
}
