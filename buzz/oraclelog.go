package buzz

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"time"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/sig"
)

const (
	// Genesis stands in the hash of a stream's first entry for the hash before it.
	Genesis   = "0000000000000000000000000000000000000000000000000000000000000000"
	logLayout = "2006-01-02T15:04:05.000Z"
)

// A LogEntry is one line of Oracle's audit log.
type LogEntry struct {
	Stream   string      `json:"stream"`
	Seq      int64       `json:"seq"`
	Time     string      `json:"ts"`
	Action   string      `json:"action"`
	Actor    *string     `json:"actor"`
	ObjectID *string     `json:"objectId"`
	Detail   canon.Value `json:"detail"`
	PrevHash *string     `json:"prevHash"`
	Hash     string      `json:"hash"`
}

// Follow dates the entry and links it to the last of its stream, or to none.
// It is dated no earlier than that one, whatever the clock has done since.
func (e *LogEntry) Follow(last *LogEntry, now time.Time) error {
	e.Seq, e.PrevHash, e.Time = 1, nil, now.UTC().Format(logLayout)
	if last != nil {
		e.Seq, e.PrevHash, e.Time = last.Seq+1, new(last.Hash), max(e.Time, last.Time)
	}
	doc, err := canon.Marshal(e)
	if err != nil {
		return err
	}
	f := readLogFields(doc)
	sum := sha256.Sum256(f.appendHashed(nil))
	e.Hash = hex.EncodeToString(sum[:])
	return nil
}

// Ambiguous reports whether other field values would give the entry's hash.
func (e *LogEntry) Ambiguous() bool {
	doc, err := canon.Marshal(e)
	f := readLogFields(doc)
	return err != nil || f.shiftable()
}

type logFields struct{ stream, seq, ts, action, actor, objectID, detail, prevHash canon.Value }

func readLogFields(doc canon.Doc) logFields {
	return logFields{
		doc.Get("stream"), doc.Get("seq"), doc.Get("ts"), doc.Get("action"),
		doc.Get("actor"), doc.Get("objectId"), doc.Get("detail"), doc.Get("prevHash"),
	}
}

func (f *logFields) appendHashed(dst []byte) []byte {
	dst = f.action.AppendUTF8(f.ts.AppendUTF8(append(f.stream.AppendUTF8(dst), f.seq...)))
	dst = append(appendOptional(appendOptional(dst, f.actor), f.objectID), orNull(f.detail)...)
	if f.prevHash.Missing() {
		return append(dst, Genesis...)
	}
	return append(dst, f.prevHash.Raw()...)
}

func (f *logFields) shiftable() bool {
	// Only its shape marks where the time stands, so no neighbour may look like one.
	dated := func(v canon.Value) bool { return bytes.IndexByte(v, 'Z') > 0 && bytes.Count(v, []byte(":")) > 1 }
	return dated(f.stream) || dated(f.action) || shiftable(f.objectID, f.detail, f.stream, f.action, f.actor)
}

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
	f := readLogFields(doc)
	l := &link{stream: f.stream.Text(), seq: doc.Int("seq"), follows: !f.prevHash.Missing()}
	if l.stream != "" {
		c.Link = l
	}
	if !c.Shape(doc, logShape) {
		return
	}
	ts := string(f.ts.Raw())
	at, err := time.Parse(time.RFC3339, ts)
	if err != nil || len(ts) != len(logLayout) || ts[19] != '.' || !strings.HasSuffix(ts, "Z") {
		c.Fail("malformed", "", "ts must be written as %s", logLayout)
		return
	}
	if l.follows && !sig.DecodeHex(l.previous[:], f.prevHash.Raw()) || !sig.DecodeHex(l.hash[:], doc.Get("hash").Raw()) {
		c.Fail("malformed", "", "hash and prevHash must be SHA-256 hashes in lower-case hex")
		return
	}
	if c.Scratch = f.appendHashed(c.Scratch[:0]); sha256.Sum256(c.Scratch) != l.hash {
		l.mismatch = edited
	}
	l.time, l.shiftable = at.UnixMilli(), f.shiftable()
	l.extra = doc.Len() > present(f.stream, f.seq, f.ts, f.action, f.actor, f.objectID, f.detail, f.prevHash, doc.Get("hash"))
}

// newOracleLog joins the entries of Oracle's audit log, stream by stream.
func newOracleLog(c *check.Run) check.Chain {
	s := newStreams(c, "stream", c.Trust.Stream)
	s.strict = true
	return s
}
