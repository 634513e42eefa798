package buzzserver

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/gofrs/flock"

	"github.com/chit/chit"
	"github.com/chit/chit/cmd/internal/serve"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/oracle"
	"github.com/chit/chit/internal/printable"
)

// Stream is the one stream that the server keeps.
const Stream = "buzz-public"

const (
	revokeAction = "grant.revoke"
	maxEntry     = 8 << 10
	// maxLog is where clients must stop. Owners may go on, so that filling the log cannot block a revocation.
	maxLog = 64 << 20
	// entryDomain starts the text that an actor signs, so that it can pass as nothing else.
	entryDomain = "chit:buzz-audit:v1:"
)

// A revocation is an owner's withdrawal of a capability, a grant or a revocation key.
type revocation struct{ owner, name string }

// An auditLog is the server's stream, in a file that nothing else writes.
type auditLog struct {
	path   string
	owners []string
	now    func() time.Time
	// session and written make an actor's signature valid once, on this run of this server.
	session string
	limit   int64
	lock    *flock.Flock

	mu      sync.Mutex
	file    *os.File
	ends    []int64 // where each entry ends, after a first 0
	last    *oracle.LogEntry
	written map[string]int
	revoked map[revocation]bool
}

func newLog(path string, owners []string, now func() time.Time) *auditLog {
	return &auditLog{
		path: path, owners: owners, now: now, session: rand.Text(), limit: maxLog, lock: flock.New(path + ".lock"),
		ends: []int64{0}, written: map[string]int{}, revoked: map[revocation]bool{},
	}
}

func (l *auditLog) size() int64 { return l.ends[len(l.ends)-1] }

func (l *auditLog) close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return errors.Join(l.file.Close(), l.lock.Unlock())
}

// index takes in an entry whose line ends at the given offset.
func (l *auditLog) index(e *oracle.LogEntry, end int64) {
	l.ends, l.last = append(l.ends, end), &oracle.LogEntry{Seq: e.Seq, Time: e.Time, Hash: e.Hash}
	if e.Action == revokeAction && e.Actor != nil && e.ObjectID != nil {
		l.revoked[newRevocation(*e.Actor, *e.ObjectID)] = true
	}
}

// newRevocation ignores case, space and 0x, since a revocation that misses leaves authority in place.
func newRevocation(owner, name string) revocation {
	return revocation{owner, strings.TrimPrefix(strings.ToLower(strings.TrimSpace(name)), "0x")}
}

func (l *auditLog) isRevoked(owner, name string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.revoked[newRevocation(owner, name)]
}

// append completes a client's entry and makes it durable. One that names an actor needs that actor's signature.
func (l *auditLog) append(e *oracle.LogEntry, signature string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if e.Actor != nil {
		if err := l.authenticate(e, signature); err != nil {
			return err
		}
	}
	if l.size() >= l.limit && (e.Actor == nil || !slices.Contains(l.owners, *e.Actor)) {
		return serve.Errorf(http.StatusInsufficientStorage, "audit-full", "the log is full, and takes only owners' entries now")
	}
	err := l.write(e)
	if err == nil && e.Actor != nil {
		l.written[*e.Actor]++
	}
	return err
}

func (l *auditLog) authenticate(e *oracle.LogEntry, signature string) error {
	doc, err := canon.Marshal(e)
	if err != nil {
		return err
	}
	message := fmt.Sprintf("%s%s:%d:%s", entryDomain, l.session, l.written[*e.Actor], doc.AppendOnly(nil, "action", "actor", "detail",
		"objectId", "stream"))
	if signer, err := oracle.Recover(message, signature); err == nil && oracle.Lower(signer) == *e.Actor {
		return nil
	}
	return &refusal{http.StatusForbidden, object{
		"error": "actor-unproven", "preimage": message,
		"message": "have the actor's wallet sign the preimage with personal_sign, and send the entry again with that as actorSignature",
	}}
}

func (l *auditLog) write(e *oracle.LogEntry) error {
	if err := e.Follow(l.last, l.now()); err != nil {
		return err
	}
	var line bytes.Buffer
	if err := printable.JSON(&line, e); err != nil {
		return err
	}
	// An entry that could never be read back would block every page that holds it.
	if holdsSecret(line.Bytes()) {
		return badRequest(leakCode, "the entry holds what looks like a secret")
	}
	if _, err := canon.Parse(line.Bytes()); err != nil {
		return badRequest(badEntry, "%v", err)
	}
	if err := l.checkUnchanged(); err != nil {
		return err
	}
	_, err := l.file.WriteAt(line.Bytes(), l.size())
	err = errors.Join(err, l.file.Sync())
	if err != nil {
		return errors.Join(err, l.file.Truncate(l.size()))
	}
	l.index(e, l.size()+int64(line.Len()))
	return nil
}

// checkUnchanged stops the server from acknowledging entries in a file that was moved, cut or added to.
func (l *auditLog) checkUnchanged() error {
	named, err := os.Stat(l.path)
	if err != nil {
		return err
	}
	held, err := l.file.Stat()
	if err == nil && (!os.SameFile(named, held) || held.Size() != l.size()) {
		return fmt.Errorf("another program has changed %s; check it with `chit verify`, then start the server again", l.path)
	}
	return err
}

// read gives up to limit entries, from the one with the given seq.
func (l *auditLog) read(from, limit int64) ([]jsontext.Value, error) {
	l.mu.Lock()
	count := int64(len(l.ends) - 1)
	start, end := l.ends[min(from-1, count)], l.ends[min(from-1+limit, count)]
	l.mu.Unlock()
	text := make([]byte, end-start)
	if _, err := l.file.ReadAt(text, start); err != nil {
		return nil, err
	}
	var entries []jsontext.Value
	for line := range bytes.Lines(text) {
		line = bytes.TrimSpace(line)
		if len(line) > 0 {
			entries = append(entries, line)
		}
	}
	return entries, nil
}

// verify reads the file afresh and compares its head with the last entry that the server wrote.
func (l *auditLog) verify() (chit.Result, error) {
	l.mu.Lock()
	size, last := l.size(), l.last
	l.mu.Unlock()
	f, err := os.Open(l.path)
	if err != nil {
		return chit.Result{}, err
	}
	defer f.Close()
	return verifyLog(io.LimitReader(f, size), last)
}

func verifyLog(r io.Reader, last *oracle.LogEntry) (result chit.Result, err error) {
	options := chit.Options{Expect: "audit-log"}
	if last != nil {
		options.Head = last.Hash
	}
	v, err := chit.NewVerifier(options)
	if err != nil {
		return result, err
	}
	for result = range v.Reader("", r) {
		if result.Status != chit.Verified {
			break
		}
	}
	return result, nil
}
