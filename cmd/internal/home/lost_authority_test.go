package home_test

import (
	"context"
	"testing"
	"time"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/cmd/internal/home"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/logfile"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/receipt"
)

// lose has the home do something in entries that a restore then loses, and gives those. The restored
// home is armed, and has grown to where they began, so its log uses their places again.
func (l *lived) lose(do func()) (restored *lived, lost []*audit.Entry) {
	backup, _ := l.backup()
	for range 5 {
		l.expect(chittest.Call("search", ""), "allow automatic")
	}
	first := l.state().Size
	do()
	lost = l.entriesFrom(first)
	l.advance(time.Minute)
	restored = l.elsewhere()
	must.Get(restored.restore(backup))
	restored.arm()
	for restored.state().Size < first {
		restored.expect(chittest.Call("search", ""), "allow automatic")
	}
	return restored, lost
}

func (l *lived) state() *governance.State { return must.Get(l.View(l.t.Context())).State }

func (l *lived) approve(approval string) {
	draft := must.Get(must.Get(l.View(l.t.Context())).Draft(approval, receipt.Approved, "", *l.now))
	must.Do(l.t, l.asOwner(func(ctx context.Context, s *home.OwnerSession) (int64, error) {
		draft.ID = s.Owner.File.ID
		_, err := s.Resolve(ctx, must.Get(draft.Sign(s.Owner.Key)))
		return 0, err
	}))
}

func (l *lived) resetClock() {
	must.Do(l.t, l.asOwner(func(ctx context.Context, s *home.OwnerSession) (int64, error) { return s.ResetClock(ctx, s.Owner.Key) }))
}

func TestWhatTheOwnerSignedInLostEntriesCountsNoMore(t *testing.T) {
	t.Run("an approval", func(t *testing.T) {
		l := newLived(t)
		restored, lost := l.lose(func() { l.approve(l.expect(refusedCall, "ask no_grant").Approval) })
		s := restored.state()
		must.Do(t, s.Apply(&lost[0].Event, s.Clock))
		must.Fail(t, s.Apply(&lost[1].Event, s.Clock), "another request")
		restored.approve(restored.expect(refusedCall, "ask no_grant").Approval)
		restored.expect(refusedCall, "allow approved")
	})
	t.Run("a reset of the clock", func(t *testing.T) {
		l := newLived(t)
		restored, lost := l.lose(l.resetClock)
		must.Fail(t, restored.state().Apply(&lost[0].Event, lost[0].Time()), "before entries were lost")
		restored.resetClock()
		restored.expectSound()
	})
	t.Run("an order signed while the clock ran ahead", func(t *testing.T) {
		l := newLived(t)
		restored, lost := l.lose(func() {
			l.advance(time.Hour)
			l.arm()
			*l.now = l.now.Add(-time.Hour)
		})
		must.Fail(t, restored.state().Apply(&lost[0].Event, lost[0].Time()), "before entries were lost")
	})
	t.Run("a policy", func(t *testing.T) {
		l := newLived(t)
		restored, lost := l.lose(func() {
			must.Get(l.Seal(t.Context(), draft(limitedPolicy+"  one: {risk: R0_READ}\n")))
			must.Get(l.Seal(t.Context(), draft(limitedPolicy+"  two: {risk: R0_READ}\n")))
		})
		s := restored.state()
		must.Fail(t, s.Apply(&lost[1].Event, s.Clock), "before entries were lost")
		must.Get(restored.Seal(t.Context(), draft(limitedPolicy+"  two: {risk: R0_READ}\n")))
		restored.expect(chittest.Call("two", ""), "allow automatic")
	})
}

func TestWhatTheOwnerSignedAfterOneRestoreDoesNotCountAfterAnotherWithTheSameTime(t *testing.T) {
	first, second := restoredTwice(t)
	s := second.state()
	first.arm()
	must.Get(first.Seal(t.Context(), draft(limitedPolicy+"  one: {risk: R0_READ}\n")))
	between := first.entriesFrom(s.Size)
	if len(between) != 2 {
		t.Fatalf("there are %d entries, not the order and the policy", len(between))
	}
	for _, e := range between {
		must.Fail(t, s.Apply(&e.Event, e.Time()), "before entries were lost")
	}
	second.arm()
	second.expectSound()
}

func TestALostGrantThatWasDatedWhileTheLogsTimeStoodStillCannotBeAdded(t *testing.T) {
	l := newLived(t)
	l.advance(time.Minute)
	l.expect(chittest.Call("search", ""), "allow automatic")
	backup, _ := l.backup()
	lost := l.grant("pay", chittest.Lifetime(10))
	if issued := canon.Value(lost).Doc().Int("issued_at"); issued != l.state().Clock {
		t.Fatalf("the grant is dated %d, and the log %d", issued, l.state().Clock)
	}
	l.advance(-time.Minute)
	restored := l.elsewhere()
	must.Get(restored.restore(backup))
	restored.arm()
	must.Fail(t, restored.addGrant(lost), "before entries were lost")
}

// restoredTwice gives two armed homes from one backup, whose losses have one date.
func restoredTwice(t *testing.T) (first, second *lived) {
	l := newLived(t)
	backup, _ := l.backup()
	l.advance(-time.Minute)
	first, second = l.elsewhere(), l.elsewhere()
	for _, restored := range []*lived{first, second} {
		must.Get(restored.restore(backup))
		restored.arm()
	}
	if one, other := first.state().Governance.Follows, second.state().Governance.Follows; one.At != other.At {
		t.Fatalf("the losses are dated %d and %d", one.At, other.At)
	}
	return first, second
}

// entriesFrom gives the log's entries from an index on.
func (l *lived) entriesFrom(first int64) (entries []*audit.Entry) {
	must.Get(audit.Read(audit.Folder(l.Dir.Path(logfile.Dir)), audit.ReadOptions{Visit: func(e *audit.Entry, _ *governance.State) {
		if e.Index >= first {
			entries = append(entries, e)
		}
	}}))
	return entries
}

func TestAGrantFromBetweenTwoRestoresCannotBeAdded(t *testing.T) {
	first, second := restoredTwice(t)
	first.advance(2 * time.Minute)
	between := first.grant("write", nil)
	must.Fail(t, second.addGrant(between), "before entries were lost")
	second.newLog()
	must.Fail(t, second.addGrant(between), "before entries were lost")
	second.grant("write", nil)
	second.expect(chittest.Call("write", ""), "allow granted")
}

func TestAnApprovalFromBetweenTwoRestoresCountsNoMore(t *testing.T) {
	first, second := restoredTwice(t)
	s := second.state()
	first.approve(first.expect(refusedCall, "ask no_grant").Approval)
	between := first.entriesFrom(s.Size)
	must.Do(t, s.Apply(&between[0].Event, between[0].Time()))
	must.Fail(t, s.Apply(&between[1].Event, between[1].Time()), "another request")
	first.expect(refusedCall, "allow approved")
}

func TestAPolicyFromBetweenTwoRestoresCountsNoMoreThoughItsLossSeemsTheLater(t *testing.T) {
	l := newLived(t)
	older, _ := l.backup()
	for range 5 {
		l.expect(chittest.Call("search", ""), "allow automatic")
	}
	newer, _ := l.backup()
	for _, c := range []struct {
		name   string
		backup []byte
		pause  time.Duration // from the first restore to the second, by the clock
	}{{"by its date", older, -time.Minute}, {"by its place", newer, time.Minute}} {
		l.advance(time.Hour)
		first, second := l.elsewhere(), l.elsewhere()
		must.Get(first.restore(c.backup))
		between := must.Get(first.Seal(t.Context(), draft(limitedPolicy+"  one: {risk: R0_READ}\n")))
		l.advance(c.pause)
		must.Get(second.restore(older))
		if _, err := second.state().Next(between.Documents); err == nil {
			t.Errorf("the policy was taken %s", c.name)
		}
	}
}
