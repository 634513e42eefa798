package identity

import (
	"fmt"
	"slices"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/sig"
)

// A Succession moves an identity from one key to the next. The new key signs
// it, and so does the old key or, in a recovery, the guardian. Keys are kept
// as they were written, because that text is signed.
type Succession struct {
	OldKey            string  `json:"old_public_key"`
	NewKey            string  `json:"new_public_key"`
	Timestamp         int64   `json:"timestamp"`
	Reason            *string `json:"reason,omitzero"`
	Suite             string  `json:"suite"`
	OldKeySignature   string  `json:"old_key_signature,omitzero"`
	NewKeySignature   string  `json:"new_key_signature"`
	Recovery          bool    `json:"recovery,omitzero"`
	GuardianSignature string  `json:"guardian_signature,omitzero"`
	// FormerGuardian made this recovery and has since been revoked. The member is chit's own.
	FormerGuardian Key `json:"former_guardian_public_key,omitzero"`
}

// successionMessage appends the bytes that every signature of a record covers.
func successionMessage(dst []byte, record canon.Doc) []byte {
	names := []string{"old_public_key", "new_public_key", "timestamp", "suite", "reason", "recovery"}
	if record.Get("recovery").Kind() != 't' {
		names = names[:len(names)-1]
	}
	return record.AppendOnly(dst, names...)
}

func (s Succession) explain(c *check.Run) {
	label := "rotated"
	if s.Recovery {
		label = "recovered"
	}
	key, _ := ParseKey(s.NewKey)
	c.Fact(label, "%s, to %s", check.Time(s.Timestamp), key.DID())
}

var recordShape = []check.Member{
	{Name: "old_public_key", Form: check.PublicKey},
	{Name: "new_public_key", Form: check.PublicKey},
	{Name: "timestamp", Form: check.Millis},
	{Name: "reason", Form: check.Text, Optional: true},
	{Name: "recovery", Form: check.Bool, Optional: true},
}

// A rotation is a succession record whose signatures are valid.
type rotation struct {
	from, to           sig.Key
	at                 int64
	recovery, unpinned bool
}

// checkRecord checks one record's signatures. A recovery must be by a pinned
// guardian or, only when none is pinned, by the file's own.
func checkRecord(c *check.Run, doc canon.Doc, pinned, own []sig.Key) *rotation {
	if !c.Shape(doc, recordShape) || !c.Suite(doc, sig.SuiteHex) {
		return nil
	}
	r := &rotation{at: doc.Int("timestamp"), recovery: doc.Get("recovery").Kind() == 't'}
	r.from, _ = sig.KeyFromHex(doc.Get("old_public_key").Raw())
	r.to, _ = sig.KeyFromHex(doc.Get("new_public_key").Raw())
	c.Scratch = successionMessage(c.Scratch[:0], doc)
	signedBy := func(member, who string, keys ...sig.Key) bool {
		s, ok := c.Hex(doc, member)
		if ok && !slices.ContainsFunc(keys, func(k sig.Key) bool { return c.VerifySig(k, c.Scratch, s) }) {
			c.Fail("signature_invalid", check.TamperedHint, "%s did not sign this change of keys", who)
			return false
		}
		return ok
	}
	ok := signedBy("new_key_signature", "the new key", r.to)
	switch {
	case !ok:
	case !r.recovery:
		ok = signedBy("old_key_signature", "the old key", r.from)
	case len(pinned) > 0:
		ok = signedBy("guardian_signature", "the guardian that you pinned", pinned...)
	case len(own) > 0:
		ok, r.unpinned = signedBy("guardian_signature", "the file's guardian", own...), true
	default:
		c.NoKey("pass the guardian's public key with --guardian",
			"it is a recovery, and there is no guardian key to check it with")
		ok = false
	}
	if !ok {
		return nil
	}
	return r
}

func recordPath(list string, i int) string { return fmt.Sprintf("%s[%d]", list, i) }

// A windowBuilder turns rotations into key windows.
type windowBuilder struct {
	created int64
	windows []check.Window
}

func (l *windowBuilder) add(c *check.Run, r *rotation) {
	if r == nil {
		return
	}
	if len(l.windows) == 0 {
		l.windows = []check.Window{{Key: r.from, From: l.created}}
	}
	last := &l.windows[len(l.windows)-1]
	switch {
	case last.Key != r.from:
		c.Fail("succession_broken", check.TamperedHint, "it starts from another key than the one that the record before it ends with")
	case len(l.windows) > 1 && r.at <= last.From:
		c.Fail("succession_broken", check.TamperedHint, "it is not dated after the record before it")
	}
	next := check.Window{Key: r.to, From: r.at, Until: check.Open, NotProved: last.NotProved}
	if r.unpinned {
		next.NotProved = "the key comes from a recovery by a guardian whom only the identity file itself " +
			"names, and anyone can write such a file"
	}
	last.Until = r.at
	l.windows = append(l.windows, next)
}

// checkSuccession verifies one record of a bare succession chain.
func checkSuccession(c *check.Run, doc canon.Doc) {
	c.Link = checkRecord(c, doc, c.Trust.GuardianKeys, nil)
}

// maxRecords bounds a bare chain, whose windows are all held in memory.
const maxRecords = 50_000

type successionChain struct {
	c    *check.Run
	keys windowBuilder
}

// newSuccessionChain joins the records of a bare chain.
func newSuccessionChain(c *check.Run) check.Chain { return &successionChain{c: c} }

func (s *successionChain) Add(entry *check.Entry) {
	c, index := s.c, s.c.Chain.Entries
	if c.Failed() {
		return
	}
	path := recordPath("records", index)
	c.Adopt(path, &entry.Result)
	if index == maxRecords {
		c.Fail("too_large", "", "it has more than %d records", maxRecords)
	}
	if r, _ := entry.Link.(*rotation); r != nil {
		c.Inside(path, func() { s.keys.add(c, r) })
	}
	if c.Failed() {
		c.Break(index)
	}
}

func (s *successionChain) Finish() {
	c, windows := s.c, s.keys.windows
	if c.Failed() {
		return
	}
	// The chain names no id, but its first key implies one.
	id, last := windows[0].Key.SovereignID(), windows[len(windows)-1]
	if known := c.Trust.History(id); known == nil || !known.Named {
		c.Trust = c.Trust.WithoutIdentities()
		c.Trust.AddHistory(&check.History{ID: id, Sovereign: true, Windows: windows})
	}
	c.Trust = c.Trust.FollowPins(windows)
	c.Chain.Head = last.Key.String()
	c.Bind(id, last.Key, last.From)
	c.Fact("first key", "%s", windows[0].Key.DID())
	c.Fact("changes", "%d, the last at %s", len(windows)-1, check.Time(last.From))
	c.NotChecked("that no later record exists")
}
