package audit

import (
	"crypto"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/sig"
)

// A draft is the commit that is being built.
type draft struct {
	text    []byte
	start   Position
	first   int64 // the index of its first entry
	records []*Record
	cache   []byte // to save once the commit is durable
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

// Append adds an entry to the next commit and applies it to the state. An
// entry that a replay would refuse is refused here, and then nothing changes.
// With no id, the entry's index serves. It gives the entry's position.
func (l *Log) Append(id string, e *governance.Event, at int64) (Position, error) {
	f, d := l.fold, &l.draft
	if len(d.records) >= MaxCommit-1 {
		return Position{}, errors.New("the commit is full")
	}
	if id == "" {
		id = strconv.FormatInt(f.state.Size, 10)
	}
	var cache []byte
	if len(d.records) == 0 {
		if d.start = (Position{l.last().First, l.last().Size}); d.start.Offset >= l.SegmentSize {
			d.start = Position{Segment: f.tree.Size}
		}
		if d.text = d.text[:0]; d.start.Offset > 0 && !l.endsInNewline() {
			d.text = append(d.text, '\n')
		}
		d.first = f.tree.Size
		cache, e.State = l.snapshot()
	}
	actor, err := l.actor(e)
	if err != nil {
		return Position{}, err
	}
	text, err := json.Marshal(&hashedEntry{actor, e, id, e.Type, f.head.String(), at}, lenient())
	if err != nil {
		return Position{}, err
	}
	d.parser.Numbers = canon.Refuse
	doc, err := d.parser.Parse(text)
	if err == nil && len(text) > canon.MaxSize-commitRoom {
		err = canon.ErrTooLarge
	}
	if err == nil {
		err = check.Standalone(e.Authenticate)
	}
	r := &Record{Index: f.state.Size, link: link{hash: sha256.Sum256(doc.Value()), time: at}}
	if err == nil {
		err = f.state.Apply(e, at)
	}
	if err != nil {
		return Position{}, err
	}
	if cache != nil {
		d.cache = cache
	}
	position := Position{d.start.Segment, d.start.Offset + int64(len(d.text))}
	d.text = append(append(d.text, doc.Value()[:len(doc.Value())-1]...), `,"hash":"`...)
	d.text = append(hex.AppendEncode(d.text, r.hash[:]), "\"}\n"...)
	r.end, f.head = Position{d.start.Segment, d.start.Offset + int64(len(d.text))}, r.hash
	d.records = append(d.records, r)
	return position, nil
}

var lenient = sync.OnceValue(func() json.Options {
	return json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true), jsontext.AllowDuplicateNames(true))
})

func (l *Log) actor(e *governance.Event) (string, error) {
	switch signedPolicy := l.fold.state.SignedPolicy; {
	case e.SignedPolicy != nil:
		return e.SignedPolicy.Policy.Doc().Text("motebit_id"), nil
	case signedPolicy == nil:
		return "", governance.ErrNoPolicy
	case e.Type == governance.EventCommand || e.Type == governance.EventRevocation || e.Type == governance.EventToken:
		return signedPolicy.OwnerID, nil
	case e.Type == governance.EventApproval:
		return e.Document.Doc().Text("motebit_id"), nil
	default:
		return signedPolicy.AgentID, nil
	}
}

// Pending counts the entries that have been appended and not committed.
func (l *Log) Pending() int { return len(l.draft.records) }

// sign finishes the draft's text with the signature of its checkpoint.
func (l *Log) sign(agent crypto.Signer) (*Checkpoint, error) {
	f, d := l.fold, &l.draft
	signedPolicy, last := f.state.SignedPolicy, d.records[len(d.records)-1]
	if key, err := identity.KeyOf(agent); err != nil || key != signedPolicy.AgentKey {
		return nil, fmt.Errorf("the signing key is not the agent's key that policy %d names", signedPolicy.Serial)
	}
	last.end.Offset += int64(len(commitText(sig.Signature{})) - len("}\n"))
	for _, r := range d.records {
		f.leaf(r)
	}
	c := &Checkpoint{Origin: signedPolicy.Log, Size: f.tree.Size, Root: f.tree.root()}
	s, err := sig.Sign(agent, c.appendText(nil))
	if err != nil {
		return nil, err
	}
	d.text = append(d.text[:len(d.text)-len("}\n")], commitText(s)...)
	f.signed, f.c.Chain.Entries, d.records = last, int(f.tree.Size), d.records[:0]
	c.seal(signedPolicy.AgentKey, s)
	return c, nil
}

func commitText(s sig.Signature) string { return `,"` + commitMember + `":"` + s.B64() + "\"}\n" }

// Commit signs what was appended and makes it durable, then brings the
// checkpoint and the high-water mark up to it.
func (l *Log) Commit(agent crypto.Signer) error {
	d := &l.draft
	if len(d.records) == 0 {
		return nil
	}
	if l.tail > 0 {
		return errors.New("the log's torn tail has not been set aside")
	}
	c, err := l.sign(agent)
	if err != nil {
		return err
	}
	if err := l.write(d.start, d.text); err != nil {
		return err
	}
	l.signed = c
	if err := errors.Join(overwrite(l.dir.Path(homedir.LogDir, CheckpointFile), c.Note), overwrite(l.dir.Path(MarkFile), c.Note)); err != nil {
		return err
	}
	l.saveCache()
	return nil
}

func (l *Log) write(at Position, text []byte) error {
	if at.Segment != l.last().First {
		// A writer that was killed may have left the old file's end unsynced.
		old, err := l.segment()
		if err == nil {
			err = old.Sync()
		}
		if l.files.closeSegment(); err == nil {
			err = homedir.WriteFile(l.segmentPath(at.Segment), nil)
		}
		if err == nil {
			l.newest, err = os.Stat(l.segmentPath(at.Segment))
		}
		if err != nil {
			return err
		}
		l.segments = append(l.segments, segment{First: at.Segment})
	}
	file, err := l.segment()
	if err != nil {
		return err
	}
	if _, err = file.WriteAt(text, at.Offset); err == nil {
		err = homedir.SyncData(file)
	}
	if err != nil {
		// Nobody was told of it. If this fails too, the next writer sets it aside.
		_ = file.Truncate(at.Offset)
		return err
	}
	l.last().Size, l.files.newline = at.Offset+int64(len(text)), true
	return nil
}

// overwrite updates a checkpoint without waiting for the disk: it may lag
// after a power cut. One small write in place is never torn there, but a
// change of length could be, so that is done durably.
func overwrite(path string, text []byte) error {
	file, err := homedir.Open(path, os.O_WRONLY)
	if err != nil {
		return homedir.WriteFile(path, text)
	}
	if size, err := file.Seek(0, io.SeekEnd); err != nil || size != int64(len(text)) {
		return errors.Join(file.Close(), homedir.WriteFile(path, text))
	}
	_, err = file.WriteAt(text, 0)
	return errors.Join(err, file.Close())
}

// Begin gives the files of a new log, by their names within the home, for the
// caller to write as one change with the governance that they start from.
func Begin(agent crypto.Signer, d governance.Documents, at int64) (map[string][]byte, error) {
	l := &Log{SegmentSize: DefaultSegmentSize, segments: []segment{{}}}
	l.start(governance.NewState(), nil)
	if _, err := l.Append("", &governance.Event{Type: governance.EventGovernance, SignedPolicy: &d}, at); err != nil {
		return nil, err
	}
	c, err := l.sign(agent)
	if err != nil {
		return nil, err
	}
	return map[string][]byte{
		filepath.Join(homedir.LogDir, segmentName(0)): l.draft.text, filepath.Join(homedir.LogDir, CheckpointFile): c.Note, MarkFile: c.Note,
	}, nil
}

// files are a Log's open files.
type files struct {
	segment *os.File
	newline bool // the segment is known to end in one
}

func (l *Log) segment() (file *os.File, err error) {
	if l.files.segment == nil {
		l.files.segment, err = os.OpenFile(l.segmentPath(l.last().First), os.O_RDWR, 0)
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
