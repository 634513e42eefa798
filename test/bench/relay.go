package main

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/vectors"
)

func init() { suite("relay", relayStreams) }

// peerPublicKey signed the samples of other tools' receipts.
const peerPublicKey = "9c0d2f3d10c5d96680cd6e19cd795278c59ffc109470a4143eb49c988a5efadc"

type relayCase struct {
	File    string `json:"file"`
	Type    string `json:"type"`
	Context struct {
		Key     string            `json:"key"`
		Keys    map[string]string `json:"keys"`
		At      int64             `json:"at"`
		Subject string            `json:"subject"`
		Payload string            `json:"payload"`
	} `json:"context"`
}

// relayStreams repeats the sample of each of a relay's kinds, and of other tools' receipts.
func relayStreams(b *Bench) {
	var cases []relayCase
	folder := vectors.Own("motebit-relay")
	must(json.Unmarshal(got(os.ReadFile(filepath.Join(folder, "cases.json"))), &cases))
	for _, c := range cases {
		if strings.HasSuffix(c.File, "/valid.json") {
			sample := got(canon.Parse(got(os.ReadFile(filepath.Join(folder, c.File))))).Value()
			repeated(b, c.Type, append(sample, '\n'), c.flags(b, folder))
		}
	}
	for _, kind := range []string{"agent-receipt", "pipelock-receipt", "pipelock-evidence", "acta-receipt"} {
		repeated(b, kind, got(os.ReadFile(vectors.Own("peers/"+kind+".jsonl"))), []string{"--key", peerPublicKey, "--expect", kind})
	}
}

func (c *relayCase) flags(b *Bench, folder string) []string {
	flags := []string{"--key", c.Context.Key, "--at", fmt.Sprint(max(c.Context.At, 1772323200000))}
	for id, key := range c.Context.Keys {
		flags = append(flags, "--key", id+"="+key)
	}
	if c.Context.Subject != "" {
		flags = append(flags, "--subject", filepath.Join(folder, c.Context.Subject))
	}
	if c.Context.Payload != "" {
		must(os.WriteFile(b.Path("payload"), []byte(c.Context.Payload), 0o600))
		flags = append(flags, "--content", b.Path("payload"), "--allow-unproven")
	}
	return flags
}

// repeated compares copies of a line with one signer's receipts, which hold as many signatures and at least as many bytes.
func repeated(b *Bench, kind string, line []byte, flags []string) {
	signature := regexp.MustCompile(`[":](u?[\w-]{86}|z\w{86,88}|[0-9a-f]{128})"|motebit:sig:`)
	each := len(signature.FindAll(line, -1))
	lines := b.N(30_000) / each
	path, base := b.Path("kind.jsonl"), b.Path("receipts.jsonl")
	receipt := append(newSigner().sizedReceipt(len(line)/each), '\n')
	writeFile(path, func(w *bufio.Writer) { got(w.Write(bytes.Repeat(line, lines))) })
	writeFile(base, func(w *bufio.Writer) { got(w.Write(bytes.Repeat(receipt, lines*each))) })
	b.Report(Row{
		Name:  fmt.Sprintf("`chit verify`, %s, %d bytes a signature", kind, len(line)/each),
		Usage: b.Time(b.Chit(append([]string{"verify", path}, flags...)...)), Count: lines * each,
		Base: b.Time(b.Chit("verify", base)), Against: "receipts", Within: 1.5, MaxMiB: verifyMiB,
	})
}
