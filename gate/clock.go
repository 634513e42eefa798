package gate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/disk"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/uptime"
)

const (
	// longestPause is the most time that the clock is believed for with no second clock to go by: a long weekend.
	longestPause = 4 * 24 * time.Hour
	// readingEvery is how often the clock's file is brought up to date.
	readingEvery = time.Hour

	// clockFile holds a reading. It is not synced, and if it is lost there is no second clock until the next.
	clockFile   = "clock"
	clockFormat = "chit clock 1\n%q %20d %20d %20d %20d\n"
)

// A reading is what both clocks said at one moment, in milliseconds.
type reading struct {
	boot         string // empty if there was no second clock
	uptime, wall int64
	// These are the log's time and the leaps in doubt, for a repair that finds their entries lost.
	logTime, doubted int64
}

func newReading(dir homedir.Dir, now time.Time) reading {
	boot, up := uptime.Beside(string(dir), now)
	return reading{boot: boot, uptime: up.Milliseconds(), wall: now.UnixMilli()}
}

func loadReading(dir homedir.Dir) (r reading) {
	text, _ := os.ReadFile(dir.Path(clockFile))
	if _, err := fmt.Sscanf(string(text), clockFormat, &r.boot, &r.uptime, &r.wall, &r.logTime, &r.doubted); err != nil {
		return reading{}
	}
	return r
}

// save writes in place, so that it needs no room on the disk.
func (r reading) save(dir homedir.Dir) error {
	file, err := disk.Open(dir.Path(clockFile), os.O_WRONLY|os.O_CREATE)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(fmt.Appendf(nil, clockFormat, r.boot, r.uptime, r.wall, r.logTime, r.doubted), 0)
	return errors.Join(err, file.Close())
}

// expect gives the time that the clock should show now. Watched is false if no second clock spans both readings.
func (r reading) expect(now reading, s *governance.State) (wall int64, watched bool) {
	switch {
	case r.logTime > s.Clock: // the log's time has been reset since
		return s.Clock, false
	case r.boot == "" || r.boot != now.boot || r.uptime > now.uptime:
		return r.wall, false
	}
	return r.wall + now.uptime - r.uptime, true
}

// leapTo gives the event for the time up to now that neither the log nor the second clock accounts for, or nil.
func (r reading) leapTo(now reading, s *governance.State) *governance.Event {
	expected, watched := r.expect(now, s)
	length, allowed := now.wall-max(expected, s.Clock), longestPause
	if watched {
		allowed = clockTolerance
	}
	if length <= allowed.Milliseconds() {
		return nil
	}
	return governance.NewLeap(length, !watched)
}

// outdatedBy reports whether a later reading is worth saving in its place.
func (r reading) outdatedBy(now reading, s *governance.State) bool {
	expected, watched := r.expect(now, s)
	if watched && max(now.wall-expected, expected-now.wall) > clockTolerance.Milliseconds() {
		return true
	}
	return r.boot != now.boot || r.logTime > s.Clock || max(now.wall-r.wall, r.wall-now.wall) >= readingEvery.Milliseconds()
}

// readClock sets the time of what follows, and first records any leap to it.
func (tx *logTx) readClock() error {
	g := tx.gate
	tx.reading = newReading(g.dir, g.options.Now())
	tx.wall = tx.reading.wall
	if g.reading.outdatedBy(tx.reading, tx.state()) {
		g.reading = loadReading(g.dir) // another process may have seen more
	}
	if leap := g.reading.leapTo(tx.reading, tx.state()); leap != nil {
		_, err := tx.append(leap)
		return err
	}
	return nil
}

// saveReading follows a commit, which has recorded any leap.
func (tx *logTx) saveReading() {
	g := tx.gate
	if g.reading.outdatedBy(tx.reading, tx.state()) {
		g.reading = tx.reading
		g.reading.logTime, g.reading.doubted = tx.state().Clock, tx.state().Doubted(tx.wall)
		_ = g.reading.save(g.dir)
	}
}

// believedTime is the clock's time less the leaps that are in doubt, for what must not happen early with nobody watching.
func (g *Gate) believedTime(ctx context.Context) (int64, error) {
	return query(ctx, g, func(tx *logTx) (int64, error) {
		return min(tx.wall, tx.now()-tx.state().Doubted(tx.wall)), nil
	})
}

// checkNoLeap refuses to date a rotation, which nothing can take back, by a clock that is in doubt.
func checkNoLeap(dir homedir.Dir, at time.Time, s *governance.State) error {
	now := newReading(dir, at)
	if s.Size == 0 || s.Doubted(now.wall) == 0 && loadReading(dir).leapTo(now, s) == nil {
		return nil
	}
	return fmt.Errorf("nothing was changed: the clock reads %s, further on than chit can account for, and a key that is dated "+
		"too late signs nothing valid until then; mend the clock or, if it is right, confirm it with `chit clock reset`", check.Time(now.wall))
}
