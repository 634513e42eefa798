package simulation

import (
	"os"
	"path/filepath"
	"time"

	"github.com/chit/chit/cmd/internal/home"
)

func wait(w *world) error {
	d := pick(w, 20*time.Minute, 2*time.Hour, 25*time.Hour, 11*day, 21*day)
	w.tell("%s", d)
	w.pass(d)
	return nil
}

// lieIdle leaves the machine off for months. The home must then get its retention within a day of use, with no step by its owner.
func lieIdle(w *world) error {
	w.pass(100 * day)
	w.reboot()
	if err := keepRetention(w); err != nil {
		return err
	}
	w.pass(25 * time.Hour)
	if err := keepRetention(w); err != nil {
		return err
	}
	w.expectRetention()
	return nil
}

// jump sets the clock wrong: ahead by more than a home is believed to lie idle, or behind.
func jump(w *world) error {
	if w.wrongBy() != 0 {
		return errNothingToDo
	}
	by := pick(w, 730*day, 40*day, -time.Hour, -3*day)
	w.tell("by %s", by)
	if by > 0 && w.model.logAhead {
		w.model.excuseClock() // after a reboot, a second leap looks like idle time that confirms the first
	}
	w.skew.Store(int64(by))
	w.model.everAhead = w.model.everAhead || by > 0
	w.model.logAhead, w.model.clockDoubted = w.model.logAhead || by > 0, true
	return nil
}

func mendClock(w *world) error {
	if w.skew.Swap(0) == 0 {
		return errNothingToDo
	}
	return nil
}

// resetClock is the owner's word that the clock is right, whether or not it is.
func resetClock(w *world) error {
	m := &w.model
	if w.wrongBy() != 0 {
		m.excuseClock()
	}
	if w.wrongBy() < 0 {
		m.uses = nil
		for _, c := range m.calls {
			c.deniedUntil, c.askedAt = time.Time{}, w.earliest().Add(-approvalLife)
		}
	}
	err := w.asOwner(func(s *home.OwnerSession) error {
		_, err := s.ResetClock(w.ctx, s.Owner.Key)
		return err
	})
	if !w.heard(err) {
		return err
	}
	m.endAuthority()
	if m.logAhead { // what was dated ahead is now dated at the reset
		for _, d := range m.data {
			d.last = w.trueTime()
		}
	}
	m.logAhead, m.clockDoubted = w.wrongBy() > 0, w.wrongBy() != 0 || m.misdated
	return nil
}

func loseCaches(w *world) error {
	name := pick(w, "state", "index", "clock")
	w.tell("%s", name)
	w.disk.move(w.home.Dir.Path(name), "")
	w.model.clockDoubted = w.model.clockDoubted || name == "clock"
	return os.RemoveAll(w.home.Dir.Path(name))
}

// losePage removes one page of the saved state.
func losePage(w *world) error {
	pages, err := filepath.Glob(w.home.Dir.Path("state-pages", "*"))
	if err != nil || len(pages) == 0 {
		return errNothingToDo
	}
	page := pick(w, pages...)
	w.disk.move(page, "")
	return os.Remove(page)
}
