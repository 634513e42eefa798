// Package audit checks hash-chained records of what an agent did: Motebit's
// audit chains, and chit's own logs, which add signed checkpoints and enough
// facts to decide every request again.
package audit

import (
	"crypto/sha256"
	"encoding/hex"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/sig"
)

// A Hash is an entry's SHA-256. The zero Hash is the start of a chain.
type Hash [32]byte

const genesis = "genesis"

func (h Hash) String() string {
	if h == (Hash{}) {
		return genesis
	}
	return hex.EncodeToString(h[:])
}

func parseHash(text []byte) (h Hash, ok bool) {
	ok = string(text) == genesis || sig.DecodeHex(h[:], text) && h != (Hash{})
	return h, ok
}

// A link is one entry's place in a chain.
type link struct {
	previous, hash Hash
	time           int64
	intact         bool // the entry's content gives its hash
	extra          bool // it has members that the hash does not cover
}

var entryShape = []check.Member{
	{Name: "actor_id", Form: check.Text},
	{Name: "data", Form: check.Object},
	{Name: "entry_id", Form: check.Text},
	{Name: "event_type", Form: check.Text},
	{Name: "hash", Form: check.Text},
	{Name: "previous_hash", Form: check.Text},
	{Name: "timestamp", Form: check.Millis},
}

// hashed appends the bytes that an entry's hash covers.
func hashed(dst []byte, doc canon.Doc) []byte {
	return doc.AppendOnly(dst, "actor_id", "data", "entry_id", "event_type", "previous_hash", "timestamp")
}

func (l *link) read(c *check.Run, doc canon.Doc) bool {
	var values [7]canon.Value
	if !c.Read(doc, entryShape, values[:]) {
		return false
	}
	hash, previous, timestamp := values[4], values[5], values[6]
	var linked, named bool
	l.previous, linked = parseHash(previous.Raw())
	l.hash, named = parseHash(hash.Raw())
	l.time, _ = timestamp.Int()
	if l.extra = doc.Len() > len(entryShape); l.extra {
		c.Scratch = hashed(c.Scratch[:0], doc)
	} else {
		c.Without(doc, "hash") // the same bytes, sooner
	}
	l.intact = linked && named && l.hash == sha256.Sum256(c.Scratch)
	return true
}

// checkEntry hashes one entry of a Motebit audit chain.
func checkEntry(c *check.Run, doc canon.Doc) {
	if l := new(link); l.read(c, doc) {
		c.Link = l
	}
}
