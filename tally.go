package chit

import (
	"bytes"
	"io"
	"iter"
	"slices"

	"github.com/chit/chit/internal/bulk"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/receipt"
)

// Tally is Paths, and also adds each verified execution receipt to a tally
// before yielding its result. The path "-" stands for stdin, which is read first.
// Keys and identity files tie ids to keys as usual, but do not shut other signers out.
func (v *Verifier) Tally(tally *receipt.Tally, stdin io.Reader, paths ...string) iter.Seq[Result] {
	table := slices.Clone(kinds())
	row := bulk.Find(table, "receipt")
	row.Check = func(c *check.Run, doc canon.Doc) {
		c.Inside("receipt", func() { check.TypeReceipt.Check(c, doc) })
		if !c.Failed() {
			c.SignerID = doc.Text("motebit_id")
			c.Signer = c.SignerID
			text := bytes.Clone(doc.Value())
			c.OnVerified = func() { _ = tally.Add(text) } // it has been parsed once, so it cannot fail
		}
	}
	return v.runKinds(bulk.Run, table, func(w *walker) {
		if slices.Contains(paths, "-") {
			w.reader(&bulk.Source{Name: "-", Trust: v.trust}, stdin, stream)
		}
		w.paths(slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return path == "-" }))
	})
}
