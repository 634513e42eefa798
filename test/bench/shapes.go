package main

import (
	"bufio"
	"crypto/ed25519"
	"fmt"

	"github.com/chit/chit"
	"github.com/chit/chit/receipt"
)

func init() {
	suite("verify-shapes", otherShapes)
	suite("verify-library", oneCall)
	suite("verify-long", tenTimesTheReceipts)
}

// otherShapes times receipts that are unlike the usual corpus.
func otherShapes(b *Bench) {
	signer, path := newSigner(), b.Path("receipts.jsonl")
	stream := func(name string, n int, against bool, build func() []byte) {
		writeFile(path, func(w *bufio.Writer) {
			for range n {
				got(fmt.Fprintf(w, "%s\n", build()))
			}
		})
		row := Row{Name: fmt.Sprintf("`chit verify`, %d receipts %s", n, name), Usage: b.Time(b.Chit("verify", path)), Count: n}
		if against {
			row.Base, row.Against = b.Baseline("batch", path, 0), "*batch*"
		}
		b.Report(row)
	}
	sized := func(text string) func() []byte {
		return func() []byte { return got((&receipt.Execution{Result: text}).Sign(signer.private)) }
	}
	stream("with results of 50 KB", b.N(2000), true, sized(randomText(50_000)))
	stream("with results of 10 MB", b.N(20), false, sized(randomText(10_000_000)))
	stream("nested ten deep", b.N(2000), false, func() (signed []byte) {
		for range 11 { // the outermost, and as many below it as verify
			outer := &receipt.Execution{Result: randomText(200)}
			if signed != nil {
				must(outer.Nest(signed))
			}
			signed = got(outer.Sign(signer.private))
		}
		return signed
	})
}

func oneCall(b *Bench) {
	signer := newSigner()
	n, one := b.N(20_000), signer.receipt(0, false)
	signature := ed25519.Sign(signer.private, one)
	base := b.Func(func() {
		for range n {
			ed25519.Verify(signer.public[:], one, signature)
		}
	})
	usage := b.Func(func() {
		for range n {
			got(chit.Verify(one, chit.Options{}))
		}
	})
	b.Report(Row{Name: "`chit.Verify`, one receipt at a time", Count: n, Usage: usage, Base: base, Against: "`crypto/ed25519`", Within: 1.3})
}

func tenTimesTheReceipts(b *Bench) {
	n, path := b.N(2_000_000), b.Path("receipts.jsonl")
	writeReceipts(path, n, 16)
	b.Report(Row{Name: fmt.Sprintf("`chit verify`, %d receipts", n), Usage: b.Once(b.Chit("verify", path)), Count: n, MaxMiB: verifyMiB})
}
