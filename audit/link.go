package audit

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/sig"
)

// An entryHash is an entry's SHA-256. The zero entryHash is the start of a chain.
type entryHash [32]byte

const genesis = "genesis"

func (h entryHash) String() string {
	if h == (entryHash{}) {
		return genesis
	}
	return hex.EncodeToString(h[:])
}

func parseHash(text []byte) (h entryHash, ok bool) {
	ok = string(text) == genesis || sig.DecodeHex(h[:], text) && h != (entryHash{})
	return h, ok
}

// A link is one entry's place in a chain.
type link struct {
	previous, hash entryHash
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
	l.extra = doc.Len() > len(entryShape)
	if l.extra {
		c.Scratch = hashed(c.Scratch[:0], doc)
	} else {
		c.Without(doc, "hash") // the same bytes, sooner
	}
	l.intact = linked && named && l.hash == sha256.Sum256(c.Scratch)
	return true
}

// checkMotebitEntry hashes one entry of a Motebit audit chain.
func checkMotebitEntry(c *check.Run, doc canon.Doc) {
	if doc.Has("seq") && bytes.HasPrefix(doc.Get("data").Raw(), []byte("{")) {
		c.Fail(check.CodeUnrecognised, "check the database itself, motebit.db",
			"it is a row exported from SQLite, whose data is text and not the object that was hashed")
		return
	}
	l := new(link)
	if l.read(c, doc) {
		c.Link = l
	}
}
