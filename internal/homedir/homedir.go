// Package homedir is the private folder that holds one owner's identities,
// policy and log, and the ways of changing it that survive a crash.
package homedir

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"

	"github.com/chit/chit/internal/disk"
	"github.com/chit/chit/internal/logfile"
)

// The files that users and scripts may rely on.
const (
	OwnerFile  = "motebit.md"
	AgentFile  = "agent.md"
	DraftFile  = "policy.yaml"
	PolicyFile = "policy.json"
	LogDir     = logfile.Dir
)

// PseudonymFile holds the secret key behind the log's pseudonyms.
const PseudonymFile = "pseudonyms"

const (
	lockFile    = "lock"
	journalFile = "journal"
)

// A Dir is the path of a home.
type Dir string

// Find gives the home that a flag names, else CHIT_HOME, else chit in the user's configuration folder.
func Find(flag string) (Dir, error) {
	if flag == "" {
		flag = os.Getenv("CHIT_HOME")
	}
	if flag == "" {
		config, err := os.UserConfigDir()
		if err != nil {
			return "", fmt.Errorf("%w; name a home with --home", err)
		}
		flag = filepath.Join(config, "chit")
	}
	path, err := filepath.Abs(flag)
	return Dir(path), err
}

// Path names a file in the home.
func (d Dir) Path(names ...string) string {
	return filepath.Join(append([]string{string(d)}, names...)...)
}

// ErrBusy means that another process kept the lock for too long.
var ErrBusy = errors.New("another chit process is holding the home's lock")

// WrongUserAdvice is for one who may not open a home.
const WrongUserAdvice = "run this as the user who owns the home, or reach its daemon with --daemon"

// lockWait is how long Lock waits when its context has no earlier deadline.
const lockWait = 10 * time.Second

// Lock takes the kernel lock that all writers share, and finishes any change
// that a crash interrupted. The lock ends with its holder and is never taken over.
func (d Dir) Lock(ctx context.Context) (unlock func(), err error) {
	lock := flock.New(d.Path(lockFile), flock.SetFlag(os.O_CREATE|os.O_RDONLY|disk.OpenFlags))
	held, err := lock.TryLock()
	if err == nil && !held {
		err = wait(ctx, lock)
	}
	if errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("%w; %s", err, WrongUserAdvice)
	}
	if err != nil {
		return nil, err
	}
	unlock = func() { _ = lock.Unlock() }
	if err := d.rollForward(); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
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

// ErrJournal is why Lock fails while the journal is damaged. Its text follows the file's name.
var ErrJournal = errors.New("holds an unfinished change that this version of chit cannot read")

// SetJournalAside keeps a damaged journal under another name.
func (d Dir) SetJournalAside() error {
	return disk.Rename(d.Path(journalFile), d.Path(journalFile+".damaged"))
}

type journal struct {
	Version int               `json:"version"`
	Moves   []Move            `json:"moves,omitempty"`
	Files   map[string][]byte `json:"files"`
}

// A Move renames a file or folder within the home, to a name that is not in use.
type Move struct {
	From string `json:"from"`
	To   string `json:"to"`
}

func (d Dir) move(m Move) error {
	if !filepath.IsLocal(m.From) || !filepath.IsLocal(m.To) {
		return fmt.Errorf("%s names a file outside the home", d.Path(journalFile))
	}
	to := d.Path(m.To)
	if _, err := os.Lstat(to); !errors.Is(err, fs.ErrNotExist) {
		return err // nil if it was made before a crash, and then From is already the new file
	}
	if err := disk.MkdirAll(filepath.Dir(to)); err != nil {
		return err
	}
	if err := disk.Rename(d.Path(m.From), to); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return errors.Join(disk.SyncDir(filepath.Dir(to)), disk.SyncDir(string(d)))
}

// Commit replaces several files of the home as one change: after a crash the
// next Lock finds all of the old or makes all of the new. The caller holds the
// lock. The contents pass through a journal, so they must not be bare secrets.
// Any moves are part of the change, and come first.
func (d Dir) Commit(files map[string][]byte, moves ...Move) error {
	text, err := json.Marshal(journal{Version: 1, Moves: moves, Files: files})
	if err != nil {
		return err
	}
	if err := WriteFile(d.Path(journalFile), text); err != nil {
		return err
	}
	return d.rollForward()
}

func (d Dir) rollForward() error {
	path := d.Path(journalFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var j journal
	if err := json.Unmarshal(text, &j); err != nil || j.Version != 1 {
		return fmt.Errorf("%s %w; if no later version wrote it, run `chit repair`", path, ErrJournal)
	}
	for _, m := range j.Moves {
		if err := d.move(m); err != nil {
			return err
		}
	}
	for name, content := range j.Files {
		if !filepath.IsLocal(name) {
			return fmt.Errorf("%s names a file outside the home", path)
		}
		if err := MakeFile(d.Path(name), content); err != nil {
			return err
		}
	}
	if err := disk.Remove(path); err != nil {
		return err
	}
	return disk.SyncDir(string(d))
}
