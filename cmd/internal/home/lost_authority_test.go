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
	must.Get(audit.Read(audit.Folder(l.Dir.Path(logfile.Dir)), audit.ReadOptions{Visit: func(e *audit.Entry, _ *governance.State) {
		if e.Index >= first {
			lost = append(lost, e)
		}
	}}))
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
	l := newLived(t)
	backup, _ := l.backup()
	l.advance(-time.Minute)
	first, second := l.elsewhere(), l.elsewhere()
	must.Get(first.restore(backup))
	must.Get(second.restore(backup))
	s := second.state()
	if one, other := first.state().Governance.Follows, s.Governance.Follows; one.At != other.At {
		t.Fatalf("the losses are dated %d and %d", one.At, other.At)
	}
	first.arm()
	must.Get(first.Seal(t.Context(), draft(limitedPolicy+"  one: {risk: R0_READ}\n")))
	refused := 0
	must.Get(audit.Read(audit.Folder(first.Dir.Path(logfile.Dir)), audit.ReadOptions{Visit: func(e *audit.Entry, _ *governance.State) {
		if e.Index >= s.Size {
			must.Fail(t, s.Apply(&e.Event, e.Time()), "before entries were lost")
			refused++
		}
	}}))
	if refused != 2 {
		t.Errorf("%d entries were tried, not the order and the policy", refused)
	}
	second.arm()
	second.expectSound()
}

func TestALostGrantThatWasDatedWhileTheLogsTimeStoodStillCannotBeAdded(t *testing.T) {
	l := newLived(t)
	l.advance(time.Minute)
	l.expect(chittest.Call("search", ""), "allow automatic")
	backup, _ := l.backup()
	lost := l.grant("lost", "pay", chittest.Lifetime(10))
	if issued := canon.Value(lost).Doc().Int("issued_at"); issued != l.state().Clock {
		t.Fatalf("the grant is dated %d, and the log %d", issued, l.state().Clock)
	}
	l.advance(-time.Minute)
	restored := l.elsewhere()
	must.Get(restored.restore(backup))
	restored.arm()
	must.Fail(t, restored.addGrant(lost), "before entries were lost")
}
