package gate

import (
	"context"
	"errors"
	"math"
	"os"
	"slices"
	"time"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/payload"
	"github.com/chit/chit/internal/payload/store"
)

// logFolders lists the folders that are laid out as a home is: those of the retired logs, oldest first, and then the home.
// With an error it still gives those that it could reach.
func logFolders(dir homedir.Dir) ([]homedir.Dir, error) {
	retired, err := dir.Retired()
	return append(retired, dir), err
}

// Retain removes the payloads that are past the policy's retention, and the arguments of calls that wait
// no more. It goes on past a file that fails, and gives the certificates that it issued in any case.
func (g *Gate) Retain(ctx context.Context) (certificates [][]byte, err error) {
	return g.retainAt(ctx, g.options.Now().UnixMilli())
}

func (g *Gate) retainAt(ctx context.Context, now int64) (certificates [][]byte, err error) {
	latest, err := query(ctx, g, func(tx *logTx) (int64, error) {
		forgetWaiting(g.dir, tx.state(), func(w *governance.Waiting) bool {
			// A leap of the clock prolongs a denial, but not the keeping of its call.
			kept := max(retentionMillis(tx.config.gov, w.Sensitivity), tx.config.gov.ApprovalLifetime().Milliseconds())
			return min(w.ExpiresAt, w.AskedAt+kept) < now
		})
		return tx.now(), nil
	})
	if err != nil {
		return nil, err
	}
	w := &eraser{dir: g.dir, gate: g}
	w.retain(ctx, g.config.Load().gov, now, latest)
	return w.result(ctx)
}

func retentionMillis(gov *governance.Verified, level identity.Sensitivity) int64 {
	return int64(gov.Retention(level)) * 24 * time.Hour.Milliseconds()
}

// RetainDamaged is [Gate.Retain] for a home whose log no gate will open. It follows
// the sealed policy, which must be sound, and can record no certificate.
func RetainDamaged(ctx context.Context, dir string, now time.Time) error {
	w := &eraser{dir: homedir.Dir(dir)}
	gov, err := readGovernance(w.dir)
	if err != nil {
		return err
	}
	err = w.locked(ctx, func() error {
		forgetWaitingBefore(w.dir, now.Add(-gov.ApprovalLifetime()))
		return nil
	})
	if err != nil {
		w.failures = append(w.failures, err)
	}
	w.retain(ctx, gov, now.UnixMilli(), math.MaxInt64)
	_, err = w.result(ctx)
	return err
}

// readGovernance verifies the governance on disk by itself, without the log.
func readGovernance(dir homedir.Dir) (*governance.Verified, error) {
	d, err := readDocuments(dir)
	if err != nil {
		return nil, err
	}
	return governance.Load(d)
}

// retain erases what is too old at a time. No payload can have been stored after latest.
func (w *eraser) retain(ctx context.Context, gov *governance.Verified, now, latest int64) {
	w.clearScratch(ctx)
	folders, err := logFolders(w.dir)
	if err != nil {
		w.failures = append(w.failures, err)
	}
	for _, folder := range folders {
		for level := identity.NotSensitive; level < identity.Secret; level++ {
			buckets, err := store.Buckets(folder, level)
			if err != nil {
				w.failures = append(w.failures, err)
			}
			cutoff := now - retentionMillis(gov, level)
			for _, bucket := range buckets {
				// Frames are in order of time, unless the clock was reset. That shows at the file's ends.
				first, last, sound := bucket.Ends(folder)
				if !sound || first <= cutoff || first > last || last-clockTolerance.Milliseconds() > latest {
					w.erase(ctx, folder, w.expire(folder, bucket, cutoff, latest))
				}
			}
		}
	}
}

var errDamagedFrame = errors.New("a line is damaged, and was left as it is; run `chit repair`, and then erase again")

// expire removes a bucket's frames up to a time.
func (w *eraser) expire(folder homedir.Dir, bucket store.Bucket, cutoff, latest int64) *erasure {
	e := &erasure{Bucket: bucket, Reason: pastRetention}
	var bounds map[int64]int64
	e.edit = func(f *payload.Frame) *payload.Frame {
		if bounds == nil {
			if folder == w.dir && w.gate != nil { // calls have gone on meanwhile
				latest = max(latest, w.gate.log.State().Clock)
			}
			bounds = latestTimes(folder, bucket, latest)
		}
		_, offset, _ := f.Line.Outer()
		switch at, known := bounds[offset]; {
		case !known:
		case at <= cutoff && f.Damaged:
			return nil
		case at <= cutoff:
			e.add(governance.Range{First: f.First, Last: f.Last})
			return nil
		case f.Damaged && !f.Torn && !f.HasHole() && folder == w.dir: // a crash can leave either, so they just wait their turn
			e.fail(errDamagedFrame)
		case !f.Damaged && at < f.At:
			dated := *f
			dated.At = at
			return &dated
		}
		return f
	}
	return e
}

// latestTimes gives, by its offset, the latest time at which each frame of a bucket can have been stored.
// One that is dated after latest, or after a frame that follows it, was stored while the clock was ahead.
func latestTimes(folder homedir.Dir, bucket store.Bucket, latest int64) map[int64]int64 {
	var frames []payload.Frame
	for f, err := range bucket.Lines(folder) {
		if err == nil {
			frames = append(frames, f)
		}
	}
	modified := latest
	if info, err := os.Stat(bucket.Path(folder)); err == nil {
		modified = min(latest, info.ModTime().UnixMilli())
	}
	bounds := map[int64]int64{}
	for i, f := range slices.Backward(frames) {
		if !f.Damaged {
			latest = min(latest, f.At)
		}
		_, offset, _ := f.Line.Outer()
		bounds[offset] = latest
		if f.Damaged && i == len(frames)-1 {
			bounds[offset] = modified
		}
	}
	return bounds
}
