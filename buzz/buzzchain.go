package buzz

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/oracle"
)

// A row is what the hash of one row of Buzz's audit_log table covers.
type row struct {
	*link
	community        uuid.UUID
	at               time.Time
	action, objectID canon.Value
	actor            []byte
	detail           []byte
}

var rowShape = []check.Member{
	{Name: "action", Form: check.Text},
	{Name: "community_id", Form: check.Text},
	{Name: "created_at", Form: check.Text},
	{Name: "hash_version", Form: check.Count, Optional: true},
	{Name: "object_id", Form: check.Text, Optional: true},
	{Name: "seq", Form: check.Count},
}

// checkRow hashes one row of Buzz's audit chain.
func checkRow(c *check.Run, doc canon.Doc) {
	community, err := uuid.ParseBytes(doc.Get("community_id").Raw())
	if err != nil {
		c.Fail("malformed", "", "community_id must be a UUID")
		return
	}
	previous := doc.Get("prev_hash")
	actor := doc.Get("actor_pubkey")
	detail := doc.Get("detail")
	version := doc.Get("hash_version")
	r := row{
		link:      &link{stream: community.String(), seq: doc.Int("seq"), follows: !previous.Missing()},
		community: community, action: doc.Get("action"), objectID: doc.Get("object_id"),
	}
	c.Link = r.link
	if !c.Shape(doc, rowShape) {
		return
	}
	var actorKey [32]byte
	if !actor.Missing() {
		r.actor = actorKey[:]
	}
	if !readBytes(&r.hash, doc.Get("hash")) || r.follows && !readBytes(&r.previous, previous) ||
		r.actor != nil && !readBytes(&actorKey, actor) {
		c.Fail("malformed", "", "hash, prev_hash and actor_pubkey must be 32 bytes, as hex or an array of numbers")
		return
	}
	r.at, err = parseRowTime(string(doc.Get("created_at").Raw()))
	if err != nil {
		c.Fail("malformed", "", "created_at must be a time with its zone, as in 2026-03-01T12:00:00Z")
		return
	}
	r.detail, err = rustDetail(oracle.OrNull(detail), c.Raw)
	if err != nil {
		c.Fail("malformed", "", "detail is not JSON that Buzz could have written: %v", err)
		return
	}
	mismatch := edited
	switch {
	case version.Missing() || string(version) == "1":
		c.Scratch = r.appendV1(c.Scratch[:0])
		r.ambiguous = oracle.AmbiguousFields(r.objectID, detail, r.action)
	case string(version) == "2":
		c.Scratch = r.appendV2(c.Scratch[:0])
		mismatch = "does not give its hash: it was edited, or its writer lays out hash version 2 in another way than chit knows"
	default:
		c.Fail(check.CodeUnrecognised, newerHint, "its hash_version is %s, and chit knows only 1 and 2", version)
		return
	}
	if sha256.Sum256(c.Scratch) != r.hash {
		r.mismatch = mismatch
	}
	const required = 5 // community_id, seq, hash, action and created_at
	r.time = r.at.UnixMilli()
	r.extra = doc.Len() > required+present(previous, actor, r.objectID, detail, version)
}

// newBuzzChain joins the rows of Buzz's audit table, community by community.
func newBuzzChain(c *check.Run) check.Chain {
	return newStreams(c, "community", strings.ToLower(strings.TrimSpace(c.Trust.Stream)))
}

// readBytes takes Buzz's array of numbers, PostgreSQL's \x hex, or plain hex.
func readBytes(dst *[32]byte, v canon.Value) bool {
	if v.Kind() == '"' {
		text := bytes.TrimPrefix(v.Raw(), []byte(`\\x`))
		if len(text) != 2*len(dst) {
			return false
		}
		_, err := hex.Decode(dst[:], text)
		return err == nil
	}
	count := 0
	for i, number := range v.Items() {
		n, ok := number.Int()
		if !ok || n < 0 || n > 255 || i == len(dst) {
			return false
		}
		dst[i], count = byte(n), i+1
	}
	return count == len(dst)
}

func parseRowTime(text string) (time.Time, error) {
	at, err := time.Parse(time.RFC3339, text)
	// PostgreSQL and its clients may write a space for the T, and a shorter zone.
	for _, layout := range []string{
		"2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05Z07", "2006-01-02 15:04:05Z0700", "2006-01-02T15:04:05Z0700",
	} {
		if err != nil {
			at, err = time.Parse(layout, text)
		}
	}
	return at.UTC(), err
}

// appendTime writes RFC 3339 to the microsecond, with 0, 3 or 6 digits of fraction.
func (r *row) appendTime(dst []byte) []byte {
	dst = r.at.AppendFormat(dst, time.RFC3339)
	dst = dst[:len(dst)-len("Z")]
	if micros := r.at.Nanosecond() / 1000; micros != 0 {
		dst = append(dst, '.')
		for unit := 100_000; unit > 0 && (unit != 100 || micros%1000 != 0); unit /= 10 {
			dst = append(dst, byte('0'+micros/unit%10))
		}
	}
	return append(dst, "+00:00"...)
}

func (r *row) appendV1(dst []byte) []byte {
	dst = r.action.AppendUTF8(r.appendTime(binary.BigEndian.AppendUint64(append(dst, r.community[:]...), uint64(r.seq))))
	if r.actor == nil {
		dst = append(dst, 0)
	} else {
		dst = append(append(dst, 1), r.actor...)
	}
	return append(append(oracle.AppendOptional(dst, r.objectID), r.detail...), r.previous[:]...)
}

// appendV2 gives each value its number and length, and leaves nulls out.
func (r *row) appendV2(dst []byte) []byte {
	dst = append(dst, "buzz:audit:v2\x00"...)
	field := func(number byte, value []byte) {
		dst = append(binary.BigEndian.AppendUint64(append(dst, number), uint64(len(value))), value...)
	}
	var spare [128]byte
	field(1, r.community[:])
	field(2, binary.BigEndian.AppendUint64(spare[:0], uint64(r.seq)))
	field(3, r.appendTime(spare[:0]))
	field(4, r.action.AppendUTF8(spare[:0]))
	if r.actor != nil {
		field(5, r.actor)
	}
	if !r.objectID.Missing() {
		field(6, r.objectID.AppendUTF8(spare[:0]))
	}
	field(7, r.detail)
	if r.follows {
		field(8, r.previous[:])
	}
	return dst
}
