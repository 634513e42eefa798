package gate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"filippo.io/age"
	"github.com/go-json-experiment/json"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/disk"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/payload"
	"github.com/chit/chit/receipt"
)

// erasureFile is written once a bucket's replacement is ready. From then on,
// whichever gate runs next finishes the erasure, and needs no key of the owner's.
const (
	erasureFile   = "erasure"
	erasureHeader = "chit erasure 1\n"
)

type erasure struct {
	Bucket  payload.Bucket     `json:"bucket"`
	Entries []governance.Range `json:"entries"`
	Reason  string             `json:"reason"`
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

// Erase removes the payloads of the entries, and gives a signed deletion
// certificate for each file that held any, even if it then fails. Entries share
// age messages, so it needs the owner's keys to keep the others.
func (g *Gate) Erase(ctx context.Context, entries []int64, keys []age.Identity) (certificates [][]byte, err error) {
	entries = slices.Compact(slices.Sorted(slices.Values(entries)))
	for len(entries) > 0 {
		n, _ := slices.BinarySearch(entries, payload.BucketOf(identity.NotSensitive, entries[0]).First+payload.BucketSize)
		targets := entries[:n] // those whose payloads share a bucket
		entries = entries[n:]
		for level := identity.NotSensitive; level < identity.Secret; level++ {
			e := &erasure{Bucket: payload.BucketOf(level, targets[0]), Reason: "user_request"}
			certificate, err := g.eraseBucket(ctx, e, func(tx *logTx, f payload.Frame) (*payload.Frame, error) {
				return e.removeEntries(f, targets, keys, tx.config.recipient)
			})
			if err != nil {
				return certificates, err
			}
			if certificate != nil {
				certificates = append(certificates, certificate)
			}
		}
		// A secret call has no payload, but may have left keyed hashes.
		err := g.update(ctx, func(tx *logTx) error {
			among := governance.Range{First: targets[0], Last: targets[len(targets)-1]}
			return tx.forget(among, func(index int64) bool { return slices.Contains(targets, index) })
		})
		if err != nil {
			return certificates, err
		}
	}
	return certificates, nil
}

// removeEntries gives a frame without the targets, or nil if nothing is left.
func (e *erasure) removeEntries(f payload.Frame, targets []int64, keys []age.Identity, to age.Recipient) (*payload.Frame, error) {
	first, _ := slices.BinarySearch(targets, f.First)
	last, _ := slices.BinarySearch(targets, f.Last+1)
	switch int64(last - first) {
	case 0:
		return &f, nil
	case f.Last - f.First + 1:
		e.add(governance.Range{First: f.First, Last: f.Last})
		return nil, nil
	}
	all, err := f.Open(keys)
	if err != nil {
		return nil, fmt.Errorf("the payloads of entries %d to %d can be erased only together, since they cannot be opened: %w",
			f.First, f.Last, err)
	}
	kept := slices.DeleteFunc(all, func(p *payload.Payload) bool {
		gone := slices.Contains(targets[first:last], p.Index)
		if gone {
			e.add(governance.Range{First: p.Index, Last: p.Index})
		}
		return gone
	})
	if len(kept) == 0 {
		return nil, nil
	}
	f, err = payload.NewFrame(to, f.At, kept)
	return &f, err
}

// A frameEdit gives a frame as it is to stay, or nil to remove it.
type frameEdit func(*logTx, payload.Frame) (*payload.Frame, error)

// eraseBucket rewrites one bucket, and gives its certificate, or nil if nothing was removed.
func (g *Gate) eraseBucket(ctx context.Context, e *erasure, edit frameEdit) ([]byte, error) {
	var certificate []byte
	// Its size keeps a second erasure, which would need the same file, out of this commit.
	committed := g.submit(ctx, maxBatchBytes, func(tx *logTx) error {
		staged, err := tx.stageErasure(e, edit)
		if !staged {
			return err
		}
		certificate, err = tx.complete(e)
		tx.broken = err
		return err
	})
	if err := committed(); err != nil {
		return nil, err
	}
	return certificate, nil
}

// stageErasure writes the bucket's replacement and the erasure's file, unless there is nothing to remove.
func (tx *logTx) stageErasure(e *erasure, edit frameEdit) (staged bool, err error) {
	dir := tx.gate.dir
	if !homedir.Exists(e.Bucket.Path(dir)) {
		return false, nil
	}
	err = e.Bucket.Stage(dir, func(f payload.Frame) (*payload.Frame, error) { return edit(tx, f) })
	if err != nil {
		return false, err
	}
	text, err := json.Marshal(e)
	if err != nil || len(e.Entries) == 0 {
		e.Bucket.Discard(dir)
		return false, err
	}
	if err := homedir.WriteFile(dir.Path(erasureFile), append([]byte(erasureHeader), text...)); err != nil {
		_ = disk.Remove(dir.Path(erasureFile))
		e.Bucket.Discard(dir)
		return false, err
	}
	return true, nil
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
	bucket := governance.Range{First: e.Bucket.First, Last: e.Bucket.First + payload.BucketSize - 1}
	if err := tx.forget(bucket, func(index int64) bool { return gone.Covers(index, gone.Sensitivity) }); err != nil {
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
func (tx *logTx) forget(among governance.Range, gone func(index int64) bool) error {
	g := tx.gate
	forgetWaiting(g.dir, tx.state(), func(w *governance.Waiting) bool { return gone(w.Index) })
	for open, err := range g.log.OpenCalls(among.First, among.Last) {
		if err == nil && gone(open.Index) {
			err = g.log.ForgetArgs(open)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
