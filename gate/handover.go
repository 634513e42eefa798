package gate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/chit/chit/gate/internal/logwriter"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/disk"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/logfile"
	"github.com/chit/chit/internal/origin"
	"github.com/chit/chit/internal/payload"
	"github.com/chit/chit/internal/payload/store"
)

// Inspect reads all that is left of a home's log and governance, however damaged, and changes neither. It gives the
// latest valid governance, if there is any, and the loss that [Change.Repair] would have the owner sign, if there is one.
func Inspect(ctx context.Context, dir string, now time.Time) (latest *governance.Verified, loss *governance.Handover, err error) {
	unlock, err := homedir.Dir(dir).Lock(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer unlock()
	remains, err := examine(homedir.Dir(dir), now)
	if err != nil {
		return nil, nil, err
	}
	if !remains.Lost {
		return remains.Latest, nil, nil
	}
	remains.At = max(now.UnixMilli(), remains.State.Clock)
	return remains.Latest, &remains.Handover, nil
}

func examine(dir homedir.Dir, now time.Time) (*logwriter.Remains, error) {
	var onDisk *governance.Documents
	if d, err := readDocuments(dir); err == nil {
		onDisk = &d
	}
	return logwriter.Examine(dir, onDisk, now.UnixMilli())
}

// handOver seals across a break in the home's history. It gives nil if a repair finds that there is none.
func (c *Change) handOver(dir homedir.Dir) (*governance.Verified, error) {
	remains, err := examine(dir, c.Now())
	if err != nil {
		return nil, err
	}
	if !c.NewLog && !c.Restored && !remains.Lost {
		return nil, errors.Join(remains.MendCheckpoint(), setDamagedErasureAside(dir))
	}
	if err := dir.CheckMovable(homedir.LogDir, logfile.MarkFile, payload.Dir); err != nil {
		return nil, fmt.Errorf("nothing was changed: %w", err)
	}
	accountForTime(dir, remains, c.Now())
	gov, err := c.signHandover(dir, remains)
	if err != nil {
		return nil, err
	}
	files, err := c.files(gov)
	if err != nil {
		return nil, err
	}
	swap := newSwap(dir, c.Now())
	if err := disk.RemoveAll(dir.Path(homedir.StagingDir)); err != nil {
		return nil, err
	}
	err = remains.Rebuild(swap.staged(nextDir), c.Owner, c.Agent, gov)
	if err == nil {
		err = swap.plan(remains, gov)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("nothing was changed: %w", err), disk.RemoveAll(dir.Path(homedir.StagingDir)))
	}
	// If this fails, its journal may still need what was staged.
	if err := dir.Commit(files, swap.moves...); err != nil {
		return nil, err
	}
	return gov, disk.RemoveAll(dir.Path(homedir.StagingDir))
}

// accountForTime does for a handover what a gate does before each commit, so that no window ages by a leap of the clock.
func accountForTime(dir homedir.Dir, remains *logwriter.Remains, now time.Time) {
	last, state := loadReading(dir), remains.State
	if remains.Lost { // the log's time went on in the entries that are lost
		state.Clock = max(state.Clock, min(last.logTime, now.UnixMilli()))
		if lostLeap := last.doubted - state.Doubted(last.wall); lostLeap > 0 {
			state.Salvage(governance.NewLeap(lostLeap, false), max(state.Clock, now.UnixMilli()))
		}
	}
	if leap := last.leapTo(newReading(dir, now), state); leap != nil && state.Clock > 0 {
		state.Salvage(leap, now.UnixMilli())
	}
}

// signHandover makes the governance that names what it follows. A log with sound entries goes on, unless another is asked for.
func (c *Change) signHandover(dir homedir.Dir, remains *logwriter.Remains) (*governance.Verified, error) {
	var sealed governance.SealedPolicy
	if remains.Latest != nil {
		sealed = *remains.Latest.SealedPolicy
	} else if c.Policy == nil {
		return nil, errors.New("no sealed policy is left, in the log or beside it; read policy.yaml, and run `chit policy seal --new-log`")
	}
	follows, state := remains.Handover, remains.State
	follows.Lost = follows.Lost || c.Restored
	// The log's time does not go back, even into another log.
	follows.At = max(c.Now().UnixMilli(), state.Clock)
	if follows.Lost {
		follows.Nonce = sealed.Loss().NextNonce()
	}
	switch {
	case c.NewLog:
		follows.Cause, sealed.Serial = "new_log", 0
	case c.Restored:
		follows.Cause = "restore"
	default:
		follows.Cause = "repair"
	}
	if c.NewLog || follows.Entries == 0 {
		sealed.Log, state = origin.New(), governance.NewState()
	}
	sealed.Follows, sealed.SealedAt = &follows, c.Now().UnixMilli()
	return c.sign(dir, sealed, state)
}

// The folders within a home's staging folder.
const (
	nextDir    = "next"    // what the home is to hold
	lostDir    = "lost"    // the payloads of lost entries that shared a file with others
	discardDir = "discard" // what nothing needs any more
)

// A swap is the moves that put a staged log in the place of a home's own.
type swap struct {
	dir     homedir.Dir
	retired string // the folder that keeps what is replaced
	moves   []homedir.Move
}

func newSwap(dir homedir.Dir, now time.Time) *swap {
	return &swap{dir: dir, retired: dir.NewRetired(now)}
}

func (s *swap) staged(folder string) homedir.Dir {
	return homedir.Dir(s.dir.Path(homedir.StagingDir, folder))
}

// move moves what has a name in one folder of the home, if anything has, to that name in another.
func (s *swap) move(name, from, to string) {
	from = filepath.Join(from, name)
	planned := slices.ContainsFunc(s.moves, func(m homedir.Move) bool { return m.From == from })
	if !planned && homedir.Exists(s.dir.Path(from)) {
		s.moves = append(s.moves, homedir.Move{From: from, To: filepath.Join(to, name)})
	}
}

func inStaging(folder string) string { return filepath.Join(homedir.StagingDir, folder) }

func (s *swap) plan(remains *logwriter.Remains, gov *governance.Verified) error {
	goesOn := gov.Log == remains.Log
	keepIn := s.retired
	if goesOn && remains.Fault == nil {
		keepIn = inStaging(discardDir) // the staged log holds all of it
	}
	if goesOn {
		if err := s.splitPayloads(remains.Entries); err != nil {
			return err
		}
	} else {
		s.move(payload.Dir, "", s.retired)
	}
	for _, name := range []string{erasureFile, logwriter.CallsFile, logfile.MarkFile, logfile.AgentCertFile, homedir.LogDir} {
		s.move(name, "", keepIn)
	}
	for _, name := range logwriter.Caches {
		s.move(name, "", inStaging(discardDir))
	}
	next, err := os.ReadDir(string(s.staged(nextDir)))
	for _, file := range next {
		if file.Name() != payload.Dir {
			s.move(file.Name(), "", inStaging(discardDir))
			s.move(file.Name(), inStaging(nextDir), "")
		}
	}
	return errors.Join(err, disk.SyncDir(s.dir.Path(homedir.StagingDir)), disk.SyncDir(string(s.staged(nextDir))))
}

// splitPayloads retires the payloads of lost entries, whose indexes the log will use again.
func (s *swap) splitPayloads(sound int64) error {
	buckets, err := store.AllBuckets(s.dir)
	if err != nil {
		return err
	}
	for _, b := range buckets {
		name := b.Path("")
		b.Discard(s.dir)
		switch {
		case b.First >= sound:
			s.move(name, "", s.retired)
		case b.First+payload.BucketSize > sound:
			if err := b.Split(s.dir, sound, s.staged(nextDir), s.staged(lostDir)); err != nil {
				return err
			}
			s.move(name, "", inStaging(discardDir))
			s.move(name, inStaging(nextDir), "")
			s.move(name, inStaging(lostDir), s.retired)
		}
	}
	return nil
}
