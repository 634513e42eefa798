package logwriter

import (
	"cmp"
	"crypto"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/cosign"
	"github.com/chit/chit/internal/disk"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/logfile"
	"github.com/chit/chit/internal/sig"
)

// A draft is the commit that is being built.
type draft struct {
	text    []byte
	start   logfile.Position
	first   int64      // the index of its first entry
	calls   []OpenCall // one for each entry
	settled []int64    // the calls that it gives an outcome
	cache   []byte     // to save once the commit is durable
	parser  canon.Parser
}

type hashedEntry struct {
	Actor     string               `json:"actor_id"`
	Data      *governance.Event    `json:"data"`
	ID        string               `json:"entry_id"`
	Type      governance.EventType `json:"event_type"`
	Previous  string               `json:"previous_hash"`
	Timestamp int64                `json:"timestamp"`
}

// commitRoom is what the hash and the signature add to a line.
const commitRoom = 256

// Append adds an entry to the next commit and applies it to the state. An entry that a
// replay would refuse is refused here, as is a second outcome for a call, and then
// nothing changes. With no id, the entry's index serves. It gives that index.
func (l *Log) Append(id string, e *governance.Event, at int64) (int64, error) {
	d, index := &l.draft, l.State().Size
	if id == "" {
		id = strconv.FormatInt(index, 10)
	}
	var cache []byte
	if l.Pending() == 0 {
		l.beginDraft()
		cache, e.State = l.snapshot()
	}
	var call *audit.Entry
	if e.Outcome != nil {
		var err error
		if call, err = l.callAwaitingOutcome(e.Outcome.Call); err != nil {
			return 0, err
		}
	}
	start := len(d.text)
	text, err := l.appendLine(d.text, id, e, at)
	if err != nil {
		return 0, err
	}
	// The state takes the entry as a reader will decode it, and not as the caller built it.
	entry, err := l.follower.Append(text[start:len(text)-1], call)
	if err != nil {
		return 0, err
	}
	d.text = text
	if cache != nil {
		d.cache, l.cache.due = cache, index+intervalFor(cache)
	}
	l.cache.count(entry)
	var open OpenCall
	if awaitsOutcome(entry) {
		open, l.lastCall = OpenCall{Index: index, at: d.position(start)}, entry
	}
	d.calls = append(d.calls, open)
	if call != nil {
		d.settled = append(d.settled, call.Index)
	}
	l.ends = append(l.ends, d.position(len(text)))
	return index, nil
}

func (l *Log) beginDraft() {
	d := &l.draft
	d.first = l.State().Size
	d.start = logfile.Position{Segment: l.last().First, Offset: l.last().Size}
	if d.start.Offset >= l.SegmentSize {
		d.start = logfile.Position{Segment: d.first}
	}
	d.text = d.text[:0]
	if d.start.Offset > 0 && !l.endsInNewline() {
		d.text = append(d.text, '\n')
	}
	l.ends, l.endsFrom = l.ends[:0], d.first
}

// position is where a byte of the draft's text will lie in the log.
func (d *draft) position(offset int) logfile.Position {
	return logfile.Position{Segment: d.start.Segment, Offset: d.start.Offset + int64(offset)}
}

// appendLine appends the line of the next entry: its canonical JSON, with its hash last.
func (l *Log) appendLine(dst []byte, id string, e *governance.Event, at int64) ([]byte, error) {
	actor, err := l.actor(e)
	if err != nil {
		return nil, err
	}
	previous := "genesis"
	if l.State().Size > 0 {
		head := l.follower.Frontier().Head
		previous = hex.EncodeToString(head[:])
	}
	text, err := json.Marshal(&hashedEntry{actor, e, id, e.Type, previous, at}, lenient())
	if err != nil {
		return nil, err
	}
	l.draft.parser.Numbers = canon.Refuse
	doc, err := l.draft.parser.Parse(text)
	if err != nil {
		return nil, err
	}
	hashed := doc.Value()
	if max(len(text), len(hashed)) > canon.MaxSize-commitRoom {
		return nil, canon.ErrTooLarge
	}
	hash := sha256.Sum256(hashed)
	dst = append(dst, hashed[:len(hashed)-1]...)
	dst = append(dst, `,"hash":"`...)
	dst = hex.AppendEncode(dst, hash[:])
	return append(dst, "\"}\n"...), nil
}

var lenient = sync.OnceValue(func() json.Options {
	return json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true), jsontext.AllowDuplicateNames(true))
})

func (l *Log) actor(e *governance.Event) (string, error) {
	switch current := l.State().Governance; {
	case e.Governance != nil:
		return canon.Value(e.Governance.Policy).Doc().Text("motebit_id"), nil
	case current == nil:
		return "", governance.ErrNoPolicy
	case e.Type == governance.EventCommand || e.Type == governance.EventRevocation || e.Type == governance.EventToken:
		return current.OwnerID, nil
	case e.Type == governance.EventApproval:
		// A passkey has no id, and is recorded under the agent's.
		return cmp.Or(canon.Value(e.Document).Doc().Text("motebit_id"), current.AgentID), nil
	default:
		return current.AgentID, nil
	}
}

// Pending counts the entries that have been appended and not committed.
func (l *Log) Pending() int { return len(l.draft.calls) }

// sign finishes the draft's text with the signature of its checkpoint.
func (l *Log) sign(agent crypto.Signer) (*audit.Checkpoint, error) {
	d, policy := &l.draft, l.State().Governance
	if key, err := identity.KeyOf(agent); err != nil || key != policy.AgentKey {
		return nil, fmt.Errorf("the signing key is not the agent's key that policy %d names", policy.Serial)
	}
	d.text = d.text[:len(d.text)-len("}\n")]
	l.end = d.position(len(d.text) + len(logfile.CommitSuffix(sig.Signature{})))
	l.ends[len(l.ends)-1] = l.end
	c := l.follower.Commit()
	head := cosign.Head{Origin: c.Origin, Tree: tlog.Tree{N: c.Size, Hash: c.Root}}
	s, err := sig.Sign(agent, head.Append(nil))
	if err != nil {
		return nil, err
	}
	d.text = append(d.text, logfile.CommitSuffix(s)...)
	c.Note = cosign.LogKey{Origin: c.Origin, Public: sig.Key(policy.AgentKey)}.Seal(head, s)
	return c, nil
}

// Commit signs what was appended and makes it durable, then brings the checkpoint and the
// high-water mark up to it. If it fails, the log holds none of it, unless the error says otherwise.
// The entries stand or fall with what was written to the files beside them, which it syncs too.
func (l *Log) Commit(agent crypto.Signer, beside ...*disk.File) error {
	d := &l.draft
	if l.Pending() == 0 {
		return nil
	}
	if err := l.State().Err(); err != nil {
		return err
	}
	if l.tail > 0 {
		return errors.New("the log's torn tail has not been set aside")
	}
	if err := l.checkPinsWritable(); err != nil {
		return err
	}
	c, err := l.sign(agent)
	if err != nil {
		return err
	}
	// No slot counts before its entry is in the log.
	if err := l.writeCalls(d.first, d.calls); err != nil {
		return err
	}
	if err := l.write(d.start, d.text, beside); err != nil {
		return err
	}
	// The entries now count, so nothing below may make their callers think otherwise.
	l.signed, l.pinsLag = c, false
	for _, pin := range l.pinFiles() {
		if err := pin.overwrite(c.Note); err != nil {
			l.pinsLag = true
		}
	}
	l.saveCache()
	l.settleCalls()
	return nil
}

// checkPinsWritable keeps a log from running on past checkpoints that cannot follow it, and so being cut short unseen.
func (l *Log) checkPinsWritable() error {
	if !l.pinsLag {
		return nil
	}
	for _, pin := range l.pinFiles() {
		text, err := pin.read()
		if err != nil {
			return err
		}
		if err := pin.overwrite(text); err != nil {
			return err
		}
	}
	return nil
}

func (l *Log) write(at logfile.Position, text []byte, beside []*disk.File) error {
	if at.Segment != l.last().First {
		if err := l.startSegment(at.Segment); err != nil {
			return err
		}
	}
	file, err := l.segment()
	if err != nil {
		return err
	}
	_, err = file.WriteAt(text, at.Offset)
	if err == nil {
		err = file.SyncWith(beside)
	}
	if err != nil {
		return takeBack(file, at.Offset, err)
	}
	l.last().Size, l.files.newline = at.Offset+int64(len(text)), true
	return nil
}

// takeBack cuts off a commit that failed, of which nobody was told.
func takeBack(file *disk.File, offset int64, cause error) error {
	err := file.Truncate(offset)
	if err == nil {
		err = file.SyncData()
	}
	if err != nil {
		return fmt.Errorf("%w; the entries could not be taken back either, so the log may hold them", cause)
	}
	return cause
}

func (l *Log) startSegment(first int64) error {
	old, err := l.segment()
	if err != nil {
		return err
	}
	// A writer that was killed may have left the old file's end unsynced.
	err = old.Sync()
	l.files.closeSegment()
	if err != nil {
		return err
	}
	if err := homedir.WriteFile(l.segmentPath(first), nil); err != nil {
		return err
	}
	if l.newest, err = os.Stat(l.segmentPath(first)); err != nil {
		return err
	}
	l.segments = append(l.segments, logfile.Segment{First: first})
	return nil
}

// Begin gives the files of a new log, by their names within the home, for the
// caller to write as one change with the governance that they start from.
func Begin(agent crypto.Signer, d governance.Documents, at int64) (map[string][]byte, error) {
	l := &Log{SegmentSize: DefaultSegmentSize, segments: []logfile.Segment{{}}}
	l.start(governance.NewState(), audit.Frontier{}, nil)
	if _, err := l.Append("", &governance.Event{Type: governance.EventGovernance, Governance: &d}, at); err != nil {
		return nil, err
	}
	c, err := l.sign(agent)
	if err != nil {
		return nil, err
	}
	return map[string][]byte{
		filepath.Join(logfile.Dir, logfile.SegmentName(0)): l.draft.text,
		filepath.Join(logfile.Dir, logfile.CheckpointFile): c.Note,
		logfile.MarkFile: c.Note,
	}, nil
}

// files are a Log's open files.
type files struct {
	segment *disk.File
	newline bool // the segment is known to end in one
}

func (l *Log) segment() (file *disk.File, err error) {
	if l.files.segment == nil {
		l.files.segment, err = l.openLast()
	}
	return l.files.segment, err
}

// endsInNewline is false when an editor, or a crash at the last byte, left none.
func (l *Log) endsInNewline() bool {
	if file, err := l.segment(); err == nil && !l.files.newline {
		var last [1]byte
		_, err := file.ReadAt(last[:], l.last().Size-1)
		return err == nil && last[0] == '\n'
	}
	return l.files.newline
}

func (f *files) closeSegment() {
	if f.segment != nil {
		_ = f.segment.Close()
	}
	*f = files{}
}

// AgentCert gives the content of the home's certificate for the agent's key.
// It is signed with each seal, so that making a proof needs no passphrase.
func AgentCert(owner crypto.Signer, policy *governance.Verified) ([]byte, error) {
	signed, err := audit.SignAgentCert(owner, policy)
	return fmt.Appendf(nil, "%s%s\n", logfile.AgentCertHeader, signed), err
}
