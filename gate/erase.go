package gate

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/disk"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/payload/store"
	"github.com/chit/chit/receipt"
)

// erasureFile is written once a bucket's replacement is ready. From then on,
// whichever gate runs next finishes the erasure, and needs no key of the owner's.
const (
	erasureFile   = "erasure"
	erasureHeader = "chit erasure 1\n"
)

// reserveFile holds room for an erasure's certificates, which is given up while one runs.
const (
	reserveFile = "reserve"
	reserveSize = 64 << 10
)

func keepReserve(dir homedir.Dir) {
	if info, err := os.Stat(dir.Path(reserveFile)); err != nil || info.Size() < reserveSize {
		filler := make([]byte, reserveSize)
		_, _ = rand.Read(filler) // a file system that compresses would give zeros no room
		_ = disk.WriteFile(dir.Path(reserveFile), filler)
	}
}

// pastRetention is the reason in the certificate of an erasure that nobody asked for.
const pastRetention = "self_enforcement"

// An erasure is the removal of some payloads from one bucket.
type erasure struct {
	Bucket  store.Bucket       `json:"bucket"`
	Entries []governance.Range `json:"entries"`
	Reason  string             `json:"reason"`

	// edit says what becomes of each frame. It notes what goes with add, and what it cannot judge with fail.
	edit    store.Edit
	failure error
}

// add notes a range of entries, joining it to the last if they touch.
func (e *erasure) add(r governance.Range) {
	n := len(e.Entries) - 1
	if n >= 0 && e.Entries[n].First <= r.First && r.First <= e.Entries[n].Last+1 {
		e.Entries[n].Last = max(e.Entries[n].Last, r.Last)
		return
	}
	e.Entries = append(e.Entries, r)
}

// fail notes the first frame that had to be left as it is.
func (e *erasure) fail(err error) {
	if e.failure == nil {
		e.failure = err
	}
}

// prepare writes the bucket's replacement and then calls intend. On a full disk it erases in place instead.
func (e *erasure) prepare(dir homedir.Dir, intend func() error) (changed bool, err error) {
	if !homedir.Exists(e.Bucket.Path(dir)) {
		return false, nil
	}
	changed, err = e.Bucket.Stage(dir, e.edit)
	if changed {
		err = intend()
	}
	if err == nil {
		return changed, nil
	}
	e.Bucket.Discard(dir)
	if !errors.Is(err, syscall.ENOSPC) && !errors.Is(err, syscall.EDQUOT) {
		return false, err
	}
	e.Entries, e.failure = nil, nil
	if err := e.Bucket.Overwrite(dir, e.edit); err != nil {
		return false, err
	}
	_ = intend() // without it, only a crash loses the certificate
	return len(e.Entries) > 0, nil
}

// An eraser works through the buckets of a home's logs, going on past those that fail.
type eraser struct {
	dir  homedir.Dir
	gate *Gate // nil if none will open

	certificates [][]byte
	failures     []error
	drewReserve  bool
}

// erase rewrites one bucket of the log in a folder. Only the home's own log, with a gate, can record a certificate.
func (w *eraser) erase(ctx context.Context, folder homedir.Dir, e *erasure) {
	if !homedir.Exists(e.Bucket.Path(folder)) || ctx.Err() != nil {
		return
	}
	if !w.drewReserve {
		w.drewReserve = disk.Remove(w.dir.Path(reserveFile)) == nil
	}
	var err error
	if folder == w.dir && w.gate != nil {
		err = w.eraseAndCertify(ctx, e)
	} else {
		err = w.locked(ctx, func() error {
			changed, err := e.prepare(folder, func() error { return nil })
			if !changed {
				return err
			}
			return e.Bucket.Replace(folder)
		})
	}
	if err == nil { // else the gate may still be at work on e
		err = e.failure
	}
	if err != nil {
		w.failures = append(w.failures, fmt.Errorf("%s: %w", e.Bucket.Path(folder), err))
	}
}

func (w *eraser) locked(ctx context.Context, do func() error) error {
	unlock, err := w.dir.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	return do()
}

// clearScratch comes before any certificate, which a copy that is left would make untrue.
func (w *eraser) clearScratch(ctx context.Context) {
	if err := w.locked(ctx, func() error { return dropScratch(w.dir) }); err != nil {
		w.failures = append(w.failures, err)
	}
	w.failures = append(w.failures, findStrayCopies(w.dir)...)
}

// result gives the certificates that were issued, even if some of the work failed.
func (w *eraser) result(ctx context.Context) ([][]byte, error) {
	keepReserve(w.dir)
	const most = 5
	failures := w.failures
	if len(failures) > most {
		failures = append(failures[:most:most], fmt.Errorf("and so did %d more files", len(failures)-most))
	}
	return w.certificates, errors.Join(append(failures, ctx.Err())...)
}

func (w *eraser) eraseAndCertify(ctx context.Context, e *erasure) error {
	var certificate []byte
	// Its size keeps a second erasure, which would need the same file, out of this commit.
	committed := w.gate.submit(ctx, maxBatchBytes, func(tx *logTx) error {
		changed, err := e.prepare(w.dir, func() error { return e.saveIntent(w.dir) })
		switch {
		case !changed:
			return err
		case len(e.Entries) == 0:
			return e.Bucket.Replace(w.dir)
		}
		certificate, err = tx.complete(e)
		tx.broken = err
		return err
	})
	if err := committed(); err != nil {
		return err
	}
	if certificate != nil {
		w.certificates = append(w.certificates, certificate)
	}
	return nil
}

func (e *erasure) saveIntent(dir homedir.Dir) error {
	text, err := json.Marshal(e)
	if err != nil || len(e.Entries) == 0 {
		return err
	}
	if err := homedir.WriteFile(dir.Path(erasureFile), append([]byte(erasureHeader), text...)); err != nil {
		_ = disk.Remove(dir.Path(erasureFile))
		return err
	}
	return nil
}

// finishErasure completes one that a crash interrupted.
func (tx *logTx) finishErasure() error {
	path := tx.gate.dir.Path(erasureFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	e := new(erasure)
	if err == nil {
		err = json.Unmarshal(bytes.TrimPrefix(text, []byte(erasureHeader)), e)
	}
	if err == nil {
		_, err = tx.complete(e)
	}
	if err == nil {
		err = tx.commit()
	}
	if err != nil {
		tx.gate.closeLog()
		return fmt.Errorf("finishing the erasure in %s: %w", path, err)
	}
	return nil
}

// complete deletes first and certifies afterwards, so that no certificate is ever early.
func (tx *logTx) complete(e *erasure) ([]byte, error) {
	var level identity.Sensitivity
	if err := level.UnmarshalText([]byte(e.Bucket.Sensitivity)); err != nil {
		return nil, err
	}
	g, gone := tx.gate, &governance.Erasure{Sensitivity: level, Entries: e.Entries}
	if err := e.Bucket.Replace(g.dir); err != nil {
		return nil, err
	}
	bucket := governance.Range{First: e.Bucket.First, Last: e.Bucket.Last()}
	covers := func(index int64) bool { return gone.Covers(index, gone.Sensitivity) }
	if err := tx.forget(bucket, e.Reason == pastRetention, covers); err != nil {
		return nil, err
	}
	certificate, err := receipt.SignDeletion(g.agent, tx.config.gov.AgentID, receipt.Deletion{
		TargetID: gone.Target(tx.config.gov.Log), Sensitivity: gone.Sensitivity.String(),
		Reason: e.Reason, At: time.UnixMilli(tx.now()),
	})
	if err == nil {
		_, err = tx.append(&governance.Event{Type: governance.EventErasure, Document: certificate})
	}
	if err != nil {
		return nil, err
	}
	tx.after = append(tx.after, func() { _ = disk.Remove(g.dir.Path(erasureFile)) })
	return certificate, nil
}

// forget drops what else the home knows of some entries: a waiting call's
// arguments, and keyed hashes from which an open call's could be guessed.
func (tx *logTx) forget(among governance.Range, expired bool, gone func(index int64) bool) error {
	g := tx.gate
	forgetWaiting(g.dir, tx.state(), func(w *governance.Waiting) bool { return gone(w.Index) })
	for open, err := range g.log.OpenCalls(among.First, among.Last) {
		if err == nil && gone(open.Index) {
			err = g.log.ForgetArgs(open, expired)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
