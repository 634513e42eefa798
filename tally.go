package chit

import (
	"io"
	"iter"
	"slices"

	"github.com/chit/chit/internal/bulk"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/receipt"
)

// Tally is Paths, and also adds each verified execution receipt to a record
// before yielding its result. The path "-" stands for stdin, which is read first.
// Keys and identity files tie ids to keys as usual, but do not shut other signers out.
func (v *Verifier) Tally(record *receipt.Record, stdin io.Reader, paths ...string) iter.Seq[Result] {
	const carried = "dealings"
	table := Kinds()
	row := bulk.Find(table, "receipt")
	row.Check = func(c *check.Run, doc canon.Doc) {
		c.Inside("receipt", func() { check.TypeReceipt.Check(c, doc) })
		if !c.Failed() {
			c.SignerID = doc.Text("motebit_id")
			c.Signer = c.SignerID
			c.Detail(carried, record.Dealings(doc))
		}
	}
	results := bulk.Run(table, v.trust.Progress, func(f *bulk.Feed) {
		w := &walker{Verifier: v, feed: f}
		if slices.Contains(paths, "-") {
			w.reader(&bulk.Source{Name: "-", Trust: v.trust}, stdin, "", nil)
		}
		w.paths(slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return path == "-" }))
	})
	return func(yield func(Result) bool) {
		for r := range results {
			if dealings, ok := r.Details[carried].([]receipt.Dealing); ok && r.Status == Verified {
				record.Add(dealings)
			}
			if delete(r.Details, carried); !yield(r) {
				return
			}
		}
	}
}
