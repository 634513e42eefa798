package gate

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/payload"
	"github.com/chit/chit/internal/payload/store"
	"github.com/chit/chit/internal/printable"
)

// storedCalls are the decisions whose arguments the log says were stored, and were not erased since. Only so can
// a disk that is not mounted be told from an empty folder. Outcomes are left out, since a result may rightly not be stored.
type storedCalls map[store.Bucket]*[payload.BucketSize]bool

// visit takes a log's entries in order.
func (s storedCalls) visit(e *audit.Entry, state *governance.State) {
	if e.Call == nil {
		s.noteErasure(e, state)
		return
	}
	level := e.Call.Sensitivity
	if level == identity.Secret || state.Governance.Retention(level) == 0 {
		return
	}
	bucket := store.BucketOf(level, e.Index)
	if s[bucket] == nil {
		s[bucket] = new([payload.BucketSize]bool)
	}
	s[bucket][e.Index-bucket.First] = true
}

func (s storedCalls) noteErasure(e *audit.Entry, _ *governance.State) {
	if e.Type != governance.EventErasure {
		return
	}
	erased, _ := governance.ParseErasure(e.Document) // the log's check has parsed it
	for _, r := range erased.Entries {
		last := min(r.Last, e.Index)
		for bucket := store.BucketOf(erased.Sensitivity, r.First); bucket.First <= last; bucket.First += payload.BucketSize {
			s.drop(bucket, r.First, last)
		}
	}
}

func (s storedCalls) drop(bucket store.Bucket, first, last int64) {
	first, last = max(first, bucket.First), min(last, bucket.Last())
	if s[bucket] != nil && first <= last {
		clear(s[bucket][first-bucket.First : last-bucket.First+1])
	}
}

func (s storedCalls) entries() (all []int64) {
	for bucket, stored := range s {
		for i, is := range stored {
			if is {
				all = append(all, bucket.First+int64(i))
			}
		}
	}
	slices.Sort(all)
	return all
}

// check fails if the home lacks some of the payloads. It decrypts nothing, and uses s up.
// What cannot be read is not called missing: that is damage, which has its own report.
func (s storedCalls) check(ctx context.Context, dir homedir.Dir) error {
	if _, err := store.AllBuckets(dir); err != nil {
		clear(s)
	}
	for bucket := range s {
		for f, err := range bucket.Lines(dir) {
			if err != nil {
				delete(s, bucket)
				break
			}
			s.drop(bucket, f.First, f.Last)
		}
	}
	if len(s.entries()) == 0 {
		return nil
	}
	// A gate may have erased them since the log was read. It certifies that before it lets go of the lock.
	if unlock, err := dir.Lock(ctx); err == nil {
		unlock()
	}
	_, _ = audit.Read(audit.Folder(dir.Path(homedir.LogDir)), audit.ReadOptions{Visit: s.noteErasure}) // it has just passed
	missing := s.entries()
	if len(missing) == 0 {
		return nil
	}
	return fmt.Errorf("%s lacks the arguments of %s (%s), which the log says were stored and no certificate says were erased",
		dir.Path(payload.Dir), printable.Count(len(missing), "entry"), firstFew(missing))
}

// CheckStored reads the log, and fails if the home lacks arguments that were stored and never certified as erased.
func (v *View) CheckStored(ctx context.Context, progress func(entries int)) error {
	dir, stored := v.config.dir, storedCalls{}
	if homedir.Exists(dir.Path(erasureFile)) { // the next gate certifies what has gone
		return nil
	}
	_, err := audit.Read(audit.Folder(dir.Path(homedir.LogDir)), audit.ReadOptions{Visit: stored.visit, Progress: progress})
	if err != nil {
		return err
	}
	return stored.check(ctx, dir)
}

// checkNoneMissing fails if some of an erasure's payloads may be on a disk that is not mounted.
// It would else pass for done, and destroy the pseudonym by which a person's calls are found.
func (x *Erasure) checkNoneMissing(ctx context.Context) error {
	if x.AllowMissing {
		return nil
	}
	own := x.logs[len(x.logs)-1]
	if err := own.stored.check(ctx, own.folder); err != nil {
		return fmt.Errorf("only what was found is erased: %w; if they are on a disk that is not mounted, or under one that is, "+
			"bring them back and erase again; if you know that they are gone, finish with --allow-missing", err)
	}
	return nil
}

func firstFew(entries []int64) string {
	const most = 5
	var names []string
	for _, index := range entries[:min(len(entries), most)] {
		names = append(names, strconv.FormatInt(index, 10))
	}
	if len(entries) > most {
		names = append(names, "…")
	}
	return strings.Join(names, ", ")
}
