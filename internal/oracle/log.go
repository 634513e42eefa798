package oracle

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/chit/chit/internal/canon"
)

const (
	// Genesis stands in the hash of a stream's first entry for the hash before it.
	Genesis = "0000000000000000000000000000000000000000000000000000000000000000"
	// TimeLayout is how an entry is dated.
	TimeLayout = "2006-01-02T15:04:05.000Z"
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
	e.Seq = 1
	e.PrevHash = nil
	e.Time = now.UTC().Format(TimeLayout)
	if last != nil {
		e.Seq, e.PrevHash, e.Time = last.Seq+1, new(last.Hash), max(e.Time, last.Time)
	}
	doc, err := canon.Marshal(e)
	if err != nil {
		return err
	}
	f := ReadLogFields(doc)
	sum := sha256.Sum256(f.AppendHashed(nil))
	e.Hash = hex.EncodeToString(sum[:])
	return nil
}

// Ambiguous reports whether other field values would give the entry's hash.
func (e *LogEntry) Ambiguous() bool {
	doc, err := canon.Marshal(e)
	f := ReadLogFields(doc)
	return err != nil || f.Ambiguous()
}

// LogFields are the members of an entry that its hash covers, as JSON.
type LogFields struct{ Stream, Seq, Time, Action, Actor, ObjectID, Detail, PrevHash canon.Value }

// ReadLogFields picks them out of an entry.
func ReadLogFields(doc canon.Doc) LogFields {
	return LogFields{
		doc.Get("stream"), doc.Get("seq"), doc.Get("ts"), doc.Get("action"),
		doc.Get("actor"), doc.Get("objectId"), doc.Get("detail"), doc.Get("prevHash"),
	}
}

// AppendHashed appends the bytes that the entry's hash is taken over.
func (f *LogFields) AppendHashed(dst []byte) []byte {
	dst = f.Stream.AppendUTF8(dst)
	dst = append(dst, f.Seq...)
	dst = f.Time.AppendUTF8(dst)
	dst = f.Action.AppendUTF8(dst)
	dst = AppendOptional(dst, f.Actor)
	dst = AppendOptional(dst, f.ObjectID)
	dst = append(dst, OrNull(f.Detail)...)
	if f.PrevHash.Missing() {
		return append(dst, Genesis...)
	}
	return append(dst, f.PrevHash.Raw()...)
}

// Ambiguous reports whether other field values would give the same hash.
func (f *LogFields) Ambiguous() bool {
	// Only its shape marks where the time stands, so no neighbour may look like one.
	dated := func(v canon.Value) bool { return bytes.IndexByte(v, 'Z') > 0 && bytes.Count(v, []byte(":")) > 1 }
	return dated(f.Stream) || dated(f.Action) || AmbiguousFields(f.ObjectID, f.Detail, f.Stream, f.Action, f.Actor)
}
