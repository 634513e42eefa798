package home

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

// Stored is the decisions whose arguments the log says were stored, and were not erased since. Only so can
// a disk that is not mounted be told from an empty folder. Outcomes are left out, since a result may rightly not be stored.
type Stored map[store.Bucket]*[payload.BucketSize]bool

// Visit takes a log's entries in order.
func (s Stored) Visit(e *audit.Entry, state *governance.State) {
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

func (s Stored) noteErasure(e *audit.Entry, _ *governance.State) {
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

func (s Stored) drop(bucket store.Bucket, first, last int64) {
	first, last = max(first, bucket.First), min(last, bucket.Last())
	if s[bucket] != nil && first <= last {
		clear(s[bucket][first-bucket.First : last-bucket.First+1])
	}
}

func (s Stored) entries() (all []int64) {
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

// CheckStored fails if the home lacks some of the payloads that were stored. It decrypts nothing, and uses stored up.
// What cannot be read is not called missing: that is damage, which has its own report.
func (h *Home) CheckStored(ctx context.Context, stored Stored) error {
	if _, err := store.AllBuckets(h.Dir); err != nil {
		clear(stored)
	}
	for bucket := range stored {
		for f, err := range bucket.Frames(h.Dir) {
			if err != nil {
				delete(stored, bucket)
				break
			}
			stored.drop(bucket, f.First, f.Last)
		}
	}
	if len(stored.entries()) == 0 {
		return nil
	}
	// A gate may have erased them since the log was read. It certifies that before it lets go of the lock.
	if unlock, err := h.Dir.Lock(ctx); err == nil {
		unlock()
	}
	_, _ = audit.Read(audit.Folder(h.Dir.Path(homedir.LogDir)), audit.ReadOptions{Visit: stored.noteErasure}) // it has just passed
	missing := stored.entries()
	if len(missing) == 0 {
		return nil
	}
	return fmt.Errorf("%s lacks the arguments of %s (%s), which the log says were stored and no certificate says were erased",
		h.Dir.Path(payload.Dir), printable.Count(len(missing), "entry"), firstFew(missing))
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
