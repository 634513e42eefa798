package buzz

import (
	"encoding/hex"
	"fmt"

	"github.com/chit/chit/internal/bulk"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
)

// Limits on what one file may make a verifier remember.
const (
	maxStreams    = 10_000
	maxStreamName = 256
)

const (
	damageHint = "entries before it are still linked; compare with a backup or another copy"
	newerHint  = "it is not damaged as far as chit can tell; try a newer chit"
)

// A link is one entry's place in its stream.
type link struct {
	stream         string
	seq            int64
	time           int64 // Unix milliseconds
	previous, hash [32]byte
	follows        bool   // it names a previous hash
	mismatch       string // why its content does not give its hash, if it does not
	extra          bool   // it has members that the hash does not cover
	ambiguous      bool   // other field values give the same hash
}

// A stream is one chain among those that share a file.
type stream struct {
	Name    string `json:"stream"`
	Entries int64  `json:"entries"`
	Head    string `json:"head"`

	head        [32]byte
	first, last int64
}

// streams follows every chain in a file, or the one that the caller picked.
type streams struct {
	c      *check.Run
	noun   string // what the format calls a stream
	only   string
	strict bool // times that run backwards leave it unproven
	byName map[string]*stream
	list   []*stream
	count  int // entries that were not left out

	pinned   [32]byte
	passed   *link // the entry that has the pinned hash
	torn     bool
	reported map[string]bool
}

func newStreams(c *check.Run, noun, only string) *streams {
	s := &streams{c: c, noun: noun, only: only, byName: map[string]*stream{}, reported: map[string]bool{}}
	s.pinned, _ = c.Trust.HeadHash()
	return s
}

func (s *streams) Add(entry *check.Entry) {
	// A line that names no stream could be of any, so it is never left out.
	l, _ := entry.Link.(*link)
	if l != nil && s.only != "" && l.stream != s.only {
		return
	}
	s.torn = false
	if !s.c.Failed() {
		s.follow(entry, l)
	}
	s.count++
}

func (s *streams) follow(entry *check.Entry, l *link) {
	if len(entry.Errors) > 0 {
		problem := entry.Errors[0]
		s.torn = problem.Code == bulk.CodeTruncated
		if problem.Code == check.CodeUnrecognised {
			s.c.Fail(problem.Code, problem.Hint, "%s: %s", s.place(entry), problem.Message)
		} else {
			s.fail(entry, nil, "entry_unreadable", "cannot be read: %s", problem.Message)
		}
		return
	}
	to := s.byName[l.stream]
	if to == nil {
		if len(s.list) == maxStreams || len(l.stream) > maxStreamName {
			s.c.Fail("too_large", "pick one with --stream",
				"a file may hold %d chains, with names of up to %d bytes", maxStreams, maxStreamName)
			return
		}
		to = &stream{Name: l.stream, first: l.time, last: l.time}
		s.byName[l.stream], s.list = to, append(s.list, to)
	}
	switch {
	case l.seq != to.Entries+1:
		s.fail(entry, l, "seq_gap", "has seq %d where %d belongs: entries were removed, repeated or reordered", l.seq, to.Entries+1)
	case l.follows != (to.Entries > 0) || l.previous != to.head:
		s.fail(entry, l, "prev_hash_mismatch", "does not link to what comes before it: that or this was replaced")
	case l.mismatch != "":
		s.fail(entry, l, "hash_mismatch", "%s", l.mismatch)
	default:
		s.reportUnproven(entry, l, to)
		to.Entries, to.head, to.last = l.seq, l.hash, l.time
		if l.hash == s.pinned {
			s.passed = l
		}
	}
}

// reportUnproven reports what a valid hash still leaves open, each at its first entry.
func (s *streams) reportUnproven(entry *check.Entry, l *link, to *stream) {
	reportOnce := func(code, hint, text string) {
		if !s.reported[code] {
			s.reported[code] = true
			s.c.NotProved(code, hint, "%s %s", s.place(entry), text)
		}
	}
	if l.extra {
		reportOnce("unhashed_members", "do not rely on those members; check a copy without them",
			"has members that no hash covers, so anyone could have added them")
	}
	if l.ambiguous {
		reportOnce("fields_ambiguous", "compare that entry with another record of it",
			"would keep its hash if text were moved from one of its fields to the next")
	}
	if l.time < to.last && s.strict {
		reportOnce("time_backwards", "rely on the order of the entries, not on their times", "is dated before the one that it follows")
	}
}

func (s *streams) place(entry *check.Entry) string {
	return fmt.Sprintf("entry %d (line %d)", s.count, max(entry.Line, 1))
}

func (s *streams) fail(entry *check.Entry, l *link, code, format string, args ...any) {
	where := s.place(entry)
	if l != nil {
		where += fmt.Sprintf(", of the %s %.80q,", s.noun, l.stream)
		s.c.Detail("stream", l.stream)
		s.c.Detail("seq", l.seq)
	}
	s.c.Fail(code, damageHint, "%s %s", where, fmt.Sprintf(format, args...))
	s.c.Break(s.count)
}

func (s *streams) Finish() {
	c := s.c
	c.Chain.Entries = s.count
	if s.torn {
		c.Errors = nil
		c.Fail("tail_torn", damageHint, "entry %d, the last, is torn: it stops in mid-line, as after a crash or a partial copy", s.count-1)
	}
	if s.count == 0 {
		c.Fail(bulk.CodeEmpty, "leave --stream out to see what it holds", "it has no entries in the %s %.80q", s.noun, s.only)
	}
	if c.Failed() {
		return
	}
	var pinned *stream
	for _, st := range s.list {
		st.Head = hex.EncodeToString(st.head[:])
		if st.head == s.pinned {
			pinned = st
		}
		c.Fact(s.noun, "%.80s: %d entries, from %s to %s", st.Name, st.Entries, check.Time(st.first), check.Time(st.last))
		c.Fact("head", "%s", st.Head)
	}
	c.Detail("streams", s.list)
	if len(s.list) == 1 {
		c.Chain.Head = s.list[0].Head
	}
	s.checkHead(pinned)
	c.NotChecked("who wrote the entries, or that they tell everything that happened")
	if s.only != "" {
		c.NotChecked("entries outside that " + s.noun)
	}
}

func (s *streams) checkHead(pinned *stream) {
	switch c := s.c; {
	case c.Trust.Head == "":
		c.NotProved("head_unpinned", "pass the head hash, from a record kept elsewhere, with --head",
			"the entries link up, but nobody signed them, so the end could have been cut off or the whole rewritten")
	case pinned == nil && s.passed != nil:
		c.Fail("head_mismatch", "pass the head that was recorded last",
			"the %s %.80q goes on past the given head, which is its seq %d", s.noun, s.passed.stream, s.passed.seq)
	case pinned == nil:
		c.Fail("head_mismatch", "check the value of --head; if it is right, do not rely on this copy",
			"it never reaches the given head: its end was cut off, or it was rewritten")
	case len(s.list) > 1:
		c.NotProved("head_unpinned", "check each with --stream and its own --head",
			"the given head pins only the %s %.80q, of %d", s.noun, pinned.Name, len(s.list))
	}
}

// present counts the values that are members.
func present(values ...canon.Value) (n int) {
	for _, v := range values {
		if v != nil {
			n++
		}
	}
	return n
}

const edited = "was edited: its content does not give its hash"
