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

func (e *erasure) add(run governance.Range) {
	if n := len(e.Entries) - 1; n >= 0 && e.Entries[n].First <= run.First && run.First <= e.Entries[n].Last+1 {
		e.Entries[n].Last = max(e.Entries[n].Last, run.Last)
	} else {
		e.Entries = append(e.Entries, run)
	}
}

// Erase removes the payloads of the entries, which are in order, and gives a
// signed deletion certificate for each file that held any. Entries share age
// messages, so it needs the owner's keys to keep the others.
func (g *Gate) Erase(ctx context.Context, entries []int64, keys []age.Identity) (certificates [][]byte, err error) {
	for len(entries) > 0 && err == nil {
		n, _ := slices.BinarySearch(entries, payload.BucketOf(identity.NotSensitive, entries[0]).First+payload.BucketSize)
		doomed := entries[:n]
		entries = entries[n:]
		for level := identity.NotSensitive; level < identity.Secret && err == nil; level++ {
			e := &erasure{Bucket: payload.BucketOf(level, doomed[0]), Reason: "user_request"}
			certificates, err = g.erase(ctx, certificates, e, func(tx *Tx, f payload.Frame) (*payload.Frame, error) {
				return e.spare(f, doomed, keys, tx.terms.recipient)
			})
		}
		if err == nil { // a secret call has no payload, but may have left keyed hashes
			err = g.Update(ctx, func(tx *Tx) error {
				return tx.forget(governance.Range{First: doomed[0], Last: doomed[len(doomed)-1]}, func(index int64) bool {
					return slices.Contains(doomed, index)
				})
			})
		}
	}
	return certificates, err
}

// spare gives a frame without the doomed entries.
func (e *erasure) spare(f payload.Frame, doomed []int64, keys []age.Identity, to age.Recipient) (*payload.Frame, error) {
	first, _ := slices.BinarySearch(doomed, f.First)
	last, _ := slices.BinarySearch(doomed, f.Last+1)
	switch int64(last - first) {
	case 0:
		return &f, nil
	case f.Last - f.First + 1:
		e.add(governance.Range{First: f.First, Last: f.Last})
		return nil, nil
	}
	all, err := f.Open(keys)
	if err != nil {
		return nil, fmt.Errorf("the payloads of entries %d to %d can be erased only together, since they cannot be opened: %w", f.First, f.Last, err)
	}
	kept := slices.DeleteFunc(all, func(p *payload.Payload) bool {
		gone := slices.Contains(doomed[first:last], p.Index)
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

// erase rewrites one bucket, in a commit of its own making, and adds its certificate if anything went.
func (g *Gate) erase(ctx context.Context, certificates [][]byte, e *erasure, edit func(*Tx, payload.Frame) (*payload.Frame, error)) ([][]byte, error) {
	var certificate []byte
	// Its size keeps a second erasure, which would need the same file, out of this commit.
	err := g.submit(ctx, maxBatchBytes, func(tx *Tx) (err error) {
		if !homedir.Exists(e.Bucket.Path(g.dir)) {
			return nil
		}
		if err := e.Bucket.Stage(g.dir, func(f payload.Frame) (*payload.Frame, error) { return edit(tx, f) }); err != nil {
			return err
		}
		text, err := json.Marshal(e)
		if err == nil && len(e.Entries) > 0 {
			if err = homedir.WriteFile(g.dir.Path(erasureFile), append([]byte(erasureHeader), text...)); err == nil {
				certificate, err = tx.complete(e)
				tx.broken = err
				return err
			}
			_ = os.Remove(g.dir.Path(erasureFile))
		}
		e.Bucket.Discard(g.dir)
		return err
	})()
	if err == nil && certificate != nil {
		certificates = append(certificates, certificate)
	}
	return certificates, err
}

// finishErasure completes one that a crash interrupted.
func (tx *Tx) finishErasure() error {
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
		tx.gate.drop()
		return fmt.Errorf("finishing the erasure in %s: %w", path, err)
	}
	return nil
}

// complete deletes first and certifies afterwards, so that no certificate is ever early.
func (tx *Tx) complete(e *erasure) ([]byte, error) {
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
	// Named by its did:key, the signer lets the certificate verify with nothing beside it.
	certificate, err := receipt.SignDeletion(g.agent, "", receipt.Deletion{
		TargetID: gone.Target(tx.terms.signedPolicy.Log), Sensitivity: gone.Sensitivity.String(), Reason: e.Reason, At: time.UnixMilli(tx.Now()),
	})
	if err == nil {
		_, err = tx.Append(&governance.Event{Type: governance.EventErasure, Document: certificate})
	}
	if err != nil {
		return nil, err
	}
	tx.after = append(tx.after, func() { _ = os.Remove(g.dir.Path(erasureFile)) })
	return certificate, nil
}

// forget drops what else the home knows of some entries: a waiting call's
// arguments, and keyed hashes from which an open call's could be guessed.
func (tx *Tx) forget(among governance.Range, gone func(index int64) bool) error {
	g := tx.gate
	g.waiting.forget(g.dir, tx.State(), func(w *governance.Waiting) bool { return gone(w.Index) })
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
