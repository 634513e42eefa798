package buzz

import (
	"crypto/sha256"
	"strings"
	"time"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/oracle"
	"github.com/chit/chit/internal/sig"
)

var logShape = []check.Member{
	{Name: "action", Form: check.Text},
	{Name: "actor", Form: check.Text, Optional: true},
	{Name: "hash", Form: check.Text},
	{Name: "objectId", Form: check.Text, Optional: true},
	{Name: "prevHash", Form: check.Text, Optional: true},
	{Name: "seq", Form: check.Count},
	{Name: "stream", Form: check.Name},
	{Name: "ts", Form: check.Text},
}

// checkLogEntry hashes one entry of Oracle's audit log.
func checkLogEntry(c *check.Run, doc canon.Doc) {
	f := oracle.ReadLogFields(doc)
	l := &link{stream: f.Stream.Text(), seq: doc.Int("seq"), follows: !f.PrevHash.Missing()}
	if l.stream != "" {
		c.Link = l
	}
	if !c.Shape(doc, logShape) {
		return
	}
	ts := string(f.Time.Raw())
	at, err := time.Parse(time.RFC3339, ts)
	if err != nil || len(ts) != len(oracle.TimeLayout) || ts[19] != '.' || !strings.HasSuffix(ts, "Z") {
		c.Fail("malformed", "", "ts must be written as %s", oracle.TimeLayout)
		return
	}
	if l.follows && !sig.DecodeHex(l.previous[:], f.PrevHash.Raw()) || !sig.DecodeHex(l.hash[:], doc.Get("hash").Raw()) {
		c.Fail("malformed", "", "hash and prevHash must be SHA-256 hashes in lower-case hex")
		return
	}
	c.Scratch = f.AppendHashed(c.Scratch[:0])
	if sha256.Sum256(c.Scratch) != l.hash {
		l.mismatch = edited
	}
	l.time, l.ambiguous = at.UnixMilli(), f.Ambiguous()
	l.extra = doc.Len() > present(f.Stream, f.Seq, f.Time, f.Action, f.Actor, f.ObjectID, f.Detail, f.PrevHash, doc.Get("hash"))
}

// newOracleLog joins the entries of Oracle's audit log, stream by stream.
func newOracleLog(c *check.Run) check.Chain {
	s := newStreams(c, "stream", c.Trust.Stream)
	s.strict = true
	return s
}
