package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"filippo.io/age"

	"github.com/chit/chit/gate/internal/logwriter"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/disk"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/payload"
	"github.com/chit/chit/internal/payload/store"
)

// An Erasure removes the payloads of some calls from every log of a home. The
// entries of one call (its asking, its allowing and its outcome) go together.
type Erasure struct {
	// Dir is the home. If it is one of the folders in the home's retired folder,
	// just the payloads that Entries name there go, since that log may be damaged.
	Dir string

	Entries []int64 // of the log in Dir
	Session string
	Subject string // whom the calls are about, as a rule's subject finds it

	// AllowMissing counts stored arguments that cannot be found as gone. Without it the erasure is then not done.
	AllowMissing bool
	// Progress, if not nil, is told how many more entries have been read.
	Progress func(entries int)

	chosen choice
	logs   []*logTargets
	// unreached is why some retired logs are not among those.
	unreached error
}

// Erase removes the payloads that Find found, and any that those calls have stored since. Entries share age messages, so
// it needs the owner's keys to keep the others. It goes on past a file that fails, and in any case gives a signed deletion
// certificate for each file of the home's own log that it changed. With a nil gate, as for a damaged log, there are none.
//
// Once all has gone, the subject's pseudonyms are destroyed. Until then, erasing again finds what is left.
func (x *Erasure) Erase(ctx context.Context, g *Gate, keys []age.Identity) (certificates [][]byte, err error) {
	if x.logs == nil {
		if _, err := x.Find(); err != nil {
			return nil, err
		}
	}
	if home, retired := homedir.Dir(x.Dir).HomeOfRetired(); retired {
		w := &eraser{dir: home, gate: g}
		return w.eraseOnly(ctx, x.logs[0], keys)
	}
	w := &eraser{dir: homedir.Dir(x.Dir), gate: g}
	subject := subjectIn(w.dir, x.Subject)
	if x.Subject != "" {
		if err := w.locked(ctx, subject.retire); err != nil {
			return nil, err
		}
	}
	// Calls may have come while the owner was asked.
	if err := x.catchUp(); err != nil {
		return nil, err
	}
	if err := errors.Join(x.unreached, x.checkNoneMissing(ctx)); err != nil {
		w.failures = append(w.failures, err)
	}
	w.clearScratch(ctx)
	for _, log := range x.logs {
		w.eraseLog(ctx, log, &x.chosen, keys)
	}
	if err := w.locked(ctx, func() error { return x.chosen.eraseWaiting(w.dir, keys) }); err != nil {
		w.failures = append(w.failures, err)
	}
	if x.Subject != "" && w.failures == nil && ctx.Err() == nil {
		if err := w.locked(ctx, func() error { return subject.destroy(x.chosen.subjects) }); err != nil {
			w.failures = append(w.failures, err)
		}
	}
	return w.result(ctx)
}

// Erase removes the payloads of just the given entries of the gate's log. It is otherwise like [Erasure.Erase].
func (g *Gate) Erase(ctx context.Context, entries []int64, keys []age.Identity) (certificates [][]byte, err error) {
	w := &eraser{dir: g.dir, gate: g}
	return w.eraseOnly(ctx, justEntries(g.dir, entries), keys)
}

func (w *eraser) eraseOnly(ctx context.Context, log *logTargets, keys []age.Identity) (certificates [][]byte, err error) {
	w.clearScratch(ctx)
	w.eraseLog(ctx, log, newChoice(), keys)
	return w.result(ctx)
}

func (w *eraser) eraseLog(ctx context.Context, log *logTargets, chosen *choice, keys []age.Identity) {
	// This comes first, so that no outcome of these calls is stored from now on.
	if err := w.forget(ctx, log); err != nil {
		w.failures = append(w.failures, err)
	}
	to, err := w.recipient()
	if err != nil {
		w.failures = append(w.failures, err)
		return
	}
	// A call's payload is never more sensitive than its outcome's, so it is met first.
	for level := identity.NotSensitive; level < identity.Secret; level++ {
		buckets, err := store.Buckets(log.folder, level)
		if err != nil {
			w.failures = append(w.failures, err)
		}
		for _, bucket := range buckets {
			if !log.mayHold(bucket.First, bucket.Last()) {
				continue
			}
			e := &erasure{Bucket: bucket, Reason: "user_request"}
			r := &removal{erasure: e, log: log, chosen: chosen, keys: keys, to: to, retired: log.folder != w.dir}
			e.edit = r.edit
			w.erase(ctx, log.folder, e)
		}
	}
}

// recipient is the key to which the payloads that stay in a frame are encrypted again.
func (w *eraser) recipient() (age.Recipient, error) {
	if w.gate != nil {
		return w.gate.config.Load().recipient, nil
	}
	gov, err := readGovernance(w.dir)
	if err != nil {
		return nil, err
	}
	return payload.ParseRecipient(gov.Recipient)
}

// forget drops what else the home knows of a log's targets. Even a secret call, which has no payload, leaves keyed hashes.
func (w *eraser) forget(ctx context.Context, log *logTargets) error {
	if log.folder == w.dir && w.gate != nil && !log.damaged {
		if len(log.entries) == 0 {
			return nil
		}
		among := governance.Range{First: log.entries[0], Last: log.entries[len(log.entries)-1]}
		return w.gate.update(ctx, func(tx *logTx) error { return tx.forget(among, false, log.has) })
	}
	// Where entries cannot be told apart, or are of no more use, all of it goes. A waiting call then asks again.
	return w.locked(ctx, func() error {
		return errors.Join(disk.RemoveAll(log.folder.Path(logwriter.CallsFile)), disk.RemoveAll(log.folder.Path(waitingDir)))
	})
}

// eraseWaiting removes the waiting files that hold a chosen call. A denial that was carried over
// from another log, or past a loss, has no entry of its own by which forget could find its file.
func (c *choice) eraseWaiting(dir homedir.Dir, keys []age.Identity) error {
	files, err := homedir.List(dir.Path(waitingDir))
	for _, file := range files {
		f := readWaiting(dir, file.Name())
		if f == nil {
			continue
		}
		opened, _ := payload.Open(f.encrypted, keys) // what does not open holds nothing to read
		if !slices.ContainsFunc(opened, c.takesPayload) {
			continue
		}
		removeWaitingFile(dir, file.Name())
		if path := dir.Path(waitingDir, file.Name()); homedir.Exists(path) {
			err = errors.Join(err, fmt.Errorf("%s holds a call's arguments, and cannot be removed", path))
		}
	}
	return err
}

// A removal takes an Erasure's payloads out of one bucket.
type removal struct {
	*erasure
	log     *logTargets
	chosen  *choice
	keys    []age.Identity
	to      age.Recipient
	retired bool
}

// edit gives a frame without the targets, or nil if nothing is left.
func (r *removal) edit(f *payload.Frame) *payload.Frame {
	if !r.log.mayHold(f.First, f.Last) {
		return f
	}
	if f.Torn {
		return nil
	}
	if !f.Damaged && r.log.count(f.First, f.Last) == f.Last-f.First+1 {
		r.add(governance.Range{First: f.First, Last: f.Last})
		return nil
	}
	all, err := f.Open(r.keys)
	if err != nil {
		return r.unopened(f, err)
	}
	gone := func(p *payload.Payload) bool {
		return r.log.has(p.Index) || (f.Damaged || p.Index >= r.log.known) && r.chosen.takesPayload(p)
	}
	kept := slices.DeleteFunc(slices.Clone(all), gone)
	if len(kept) == len(all) {
		return f
	}
	rest, err := r.frameOf(kept, f)
	if err != nil {
		r.fail(err)
		return f
	}
	for _, p := range all {
		if !slices.Contains(kept, p) {
			r.add(governance.Range{First: p.Index, Last: p.Index})
		}
	}
	return rest
}

func (r *removal) frameOf(kept []*payload.Payload, old *payload.Frame) (*payload.Frame, error) {
	if len(kept) == 0 {
		return nil, nil
	}
	if old.Damaged { // nothing says when they were stored
		return nil, errDamagedFrame
	}
	f, err := payload.NewFrame(r.to, old.At, kept)
	return &f, err
}

// unopened settles a frame that may hold a target, and cannot be read.
func (r *removal) unopened(f *payload.Frame, cause error) *payload.Frame {
	switch {
	case errors.Is(cause, payload.ErrNoKey) && (f.Damaged || r.log.count(f.First, f.Last) == 0):
		// Nothing says that it holds one, and the owner's keys cannot show it.
	case r.retired && !errors.Is(cause, payload.ErrNoKey):
		return nil // no repair reaches it, and part of it may still decrypt
	case f.Damaged:
		if recovered, _ := f.Recover(r.keys); len(recovered) == 0 && f.HasHole() {
			return nil // no repair brings it back, though the rest of it may be readable by hand
		}
		r.fail(errDamagedFrame)
	case f.HasHole(): // nothing can bring the others back
		r.add(governance.Range{First: f.First, Last: f.Last})
		return nil
	default:
		r.fail(fmt.Errorf("the payloads of entries %d to %d can be erased only together, since they cannot be opened: %w",
			f.First, f.Last, cause))
	}
	return f
}
