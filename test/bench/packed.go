package main

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"slices"
)

func init() { suite("verify-packed", packedReceipts) }

// packedReceipts times receipts as people send them, against the same receipts as plain lines.
func packedReceipts(b *Bench) {
	var lines [][]byte
	var base Usage
	prepare := func(n int) {
		writeReceipts(b.Path("plain.jsonl"), n, 16)
		lines = slices.Collect(bytes.Lines(got(os.ReadFile(b.Path("plain.jsonl")))))
		base = b.Time(b.Chit("verify", b.Path("plain.jsonl")))
	}
	row := func(how, name string, pack func(*bufio.Writer, [][]byte), flags ...string) {
		writeFile(b.Path(name), func(w *bufio.Writer) { pack(w, lines) })
		b.Report(Row{
			Name: fmt.Sprintf("`chit verify`, %d receipts %s", len(lines), how), Count: len(lines),
			Usage: b.Time(b.Chit(append([]string{"verify", b.Path(name)}, flags...)...)),
			Base:  base, Against: "plain lines", MaxMiB: verifyMiB,
		})
	}
	prepare(b.N(200_000))
	row("as lines in gzip", "lines.jsonl.gz", packGzip)
	row("as lines in a zip", "lines.zip", joined(packZip))
	row("as lines in a tar.gz", "lines.tar.gz", joined(packTar))
	prepare(b.N(20_000))
	row("as files in a zip", "files.zip", packZip)
	row("as files in a tar.gz", "files.tar.gz", packTar)
	prepare(b.N(10_000))
	row("in Markdown fences", "notes.md", packFences, "--allow-unproven")
	row("inside one JSON reply", "reply.json", packReply, "--allow-unproven")
}

// joined packs all the lines as one file.
func joined(pack func(*bufio.Writer, [][]byte)) func(*bufio.Writer, [][]byte) {
	return func(w *bufio.Writer, lines [][]byte) { pack(w, [][]byte{bytes.Join(lines, nil)}) }
}

func packGzip(w *bufio.Writer, lines [][]byte) {
	packed := gzip.NewWriter(w)
	got(packed.Write(bytes.Join(lines, nil)))
	must(packed.Close())
}

func packZip(w *bufio.Writer, files [][]byte) {
	packed := zip.NewWriter(w)
	for i, content := range files {
		got(got(packed.Create(fmt.Sprintf("receipts/%d.json", i))).Write(content))
	}
	must(packed.Close())
}

func packTar(w *bufio.Writer, files [][]byte) {
	compressed := gzip.NewWriter(w)
	packed := tar.NewWriter(compressed)
	for i, content := range files {
		must(packed.WriteHeader(&tar.Header{Name: fmt.Sprintf("receipts/%d.json", i), Size: int64(len(content)), Mode: 0o600}))
		got(packed.Write(content))
	}
	must(packed.Close())
	must(compressed.Close())
}

func packFences(w *bufio.Writer, lines [][]byte) {
	for _, line := range lines {
		got(fmt.Fprintf(w, "The next task:\n\n```json\n%s```\n\n", line))
	}
}

func packReply(w *bufio.Writer, lines [][]byte) {
	got(fmt.Fprintf(w, `{"page":1,"receipts":[%s]}`, bytes.ReplaceAll(bytes.Join(lines, []byte(",")), []byte("\n"), nil)))
}
