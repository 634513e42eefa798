package homedir

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"time"

	"github.com/gofrs/flock"

	"github.com/chit/chit/internal/disk"
)

const lockFile = "lock"

// ErrBusy means that another process kept the lock for too long.
var ErrBusy = errors.New("another chit process is holding the home's lock")

// WrongUserAdvice is for one who may not open a home.
const WrongUserAdvice = "run this as the user who owns the home, or reach its daemon with --daemon"

// lockWait is how long Lock waits when its context has no earlier deadline.
const lockWait = 10 * time.Second

// Lock takes the kernel lock that all writers share, and finishes any change
// that a crash interrupted. The lock ends with its holder and is never taken over.
func (d Dir) Lock(ctx context.Context) (unlock func(), err error) {
	_, unlock, err = d.LockAfter(ctx, Turn{})
	return unlock, err
}

// A Turn lasts from one holder's taking of the lock until another takes it. Its mark is the date of
// the lock's file, which needs no room on the disk. The zero Turn is one that could not be marked.
type Turn struct{ mark int64 }

// Continues reports whether nobody else has held the lock since an earlier turn.
func (t Turn) Continues(earlier Turn) bool { return t == earlier && t != Turn{} }

// LockAfter is Lock for a caller that has held it before, and has less to check if its turn continues.
func (d Dir) LockAfter(ctx context.Context, last Turn) (turn Turn, unlock func(), err error) {
	if last == (Turn{}) {
		if err := d.checkUser(); err != nil {
			return Turn{}, nil, err
		}
	}
	lock := d.newLock(os.O_CREATE)
	held, err := lock.TryLock()
	if err == nil && !held {
		// The wait can outlive its caller, and must then make nothing in a home that may be gone.
		lock = d.newLock(0)
		err = wait(ctx, lock)
	}
	if errors.Is(err, fs.ErrPermission) {
		return Turn{}, nil, fmt.Errorf("%w; %s", err, WrongUserAdvice)
	}
	if err != nil {
		return Turn{}, nil, err
	}
	unlock = func() { _ = lock.Unlock() }
	turn = markedTurn(lock)
	if !turn.Continues(last) {
		turn = beginTurn(lock)
	}
	if err := d.rollForward(); err != nil {
		unlock()
		return Turn{}, nil, err
	}
	return turn, unlock, nil
}

func (d Dir) newLock(flag int) *flock.Flock {
	return flock.New(d.Path(lockFile), flock.SetFlag(flag|os.O_RDONLY|disk.OpenFlags))
}

func markedTurn(lock *flock.Flock) Turn {
	info, err := lock.Stat()
	if err != nil {
		return Turn{}
	}
	return Turn{info.ModTime().UnixNano()}
}

// beginTurn dates the lock's file at a random moment of the last second, since two readings of a clock can be equal.
func beginTurn(lock *flock.Flock) Turn {
	const tick = 100 * time.Nanosecond // the finest that Windows keeps
	mark := time.Now().Add(-rand.N(time.Second)).Truncate(tick)
	turn := Turn{mark.UnixNano()}
	// A disk with coarser dates would give two turns one mark.
	if os.Chtimes(lock.Path(), mark, mark) != nil || markedTurn(lock) != turn {
		return Turn{}
	}
	return turn
}

// wait queues in the kernel, where a busy writer cannot starve us as it would a poller.
func wait(ctx context.Context, lock *flock.Flock) error {
	ctx, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	got := make(chan error)
	go func() {
		select {
		case got <- lock.Lock():
		case <-ctx.Done():
			_ = lock.Unlock()
		}
	}()
	select {
	case err := <-got:
		return err
	case <-ctx.Done():
		return fmt.Errorf("%w (%s); try again, or look for a stopped one", ErrBusy, lock.Path())
	}
}
