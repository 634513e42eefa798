package witness

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/gofrs/flock"

	"github.com/chit/chit/internal/cosign"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/split"
)

const (
	targetsFile = "publish.json"
	lockFile    = "publish.lock"
	maxTargets  = 32
)

// The kinds of Target.
const (
	KindWitness = "witness"
	KindFleet   = "fleet"
)

// A Target is a witness or a fleet log that a home publishes to.
type Target struct {
	Kind string `json:"kind"`
	URL  string `json:"url"`
	Key  string `json:"key"`
}

// A peer is a Target made ready for use.
type peer struct {
	name, file string // file is in the log's folder
	// open reads that file, and gives the head of ours that it vouches for.
	open    func(saved []byte) (cosign.Head, error)
	publish func(ctx context.Context, log *Log, from int64) (saved []byte, err error)
	refusal string // the file for a witness's refusal
}

func (t Target) peer() (peer, error) {
	if err := CheckURL(t.URL); err != nil {
		return peer{}, err
	}
	switch t.Kind {
	case KindWitness:
		return witnessPeer(t)
	case KindFleet:
		return fleetPeer(t)
	}
	return peer{}, fmt.Errorf("the kind is %q or %q", KindWitness, KindFleet)
}

// Name is the name in the target's key.
func (t Target) Name() string {
	p, _ := t.peer()
	return p.name
}

type targetList struct {
	Version int      `json:"version"`
	Targets []Target `json:"targets"`
}

// Targets lists where a home publishes.
func Targets(dir homedir.Dir) ([]Target, error) {
	path := dir.Path(targetsFile)
	text, err := split.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	targets, err := parseTargets(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return targets, nil
}

func parseTargets(text []byte) ([]Target, error) {
	var list targetList
	if err := json.Unmarshal(text, &list, json.RejectUnknownMembers(true)); err != nil {
		return nil, err
	}
	if list.Version != 1 {
		return nil, fmt.Errorf("this chit reads version 1, not %d", list.Version)
	}
	if len(list.Targets) > maxTargets {
		return nil, fmt.Errorf("a home publishes to at most %d places", maxTargets)
	}
	files := map[string]bool{}
	for i, t := range list.Targets {
		p, err := t.peer()
		if err == nil && files[p.file] {
			err = errors.New("its key is listed twice")
		}
		if err != nil {
			return nil, fmt.Errorf("target %d: %w", i+1, err)
		}
		files[p.file] = true
	}
	return list.Targets, nil
}

// Add makes a home publish to t from now on. A key that is already listed gets the new URL.
func Add(ctx context.Context, dir homedir.Dir, t Target) error {
	added, err := t.peer()
	if err != nil {
		return err
	}
	return edit(ctx, dir, func(targets []Target) ([]Target, error) {
		return append(slices.DeleteFunc(targets, func(old Target) bool {
			p, _ := old.peer()
			return p.file == added.file
		}), t), nil
	})
}

// Remove drops the targets with a name, URL or key. What they signed stays with the log.
func Remove(ctx context.Context, dir homedir.Dir, which string) error {
	return edit(ctx, dir, func(targets []Target) ([]Target, error) {
		kept := slices.DeleteFunc(targets, func(t Target) bool { return which == t.Name() || which == t.URL || which == t.Key })
		if len(kept) == len(targets) {
			return nil, errors.New("no target has that name, URL or key; see `chit audit publish list`")
		}
		return kept, nil
	})
}

func edit(ctx context.Context, dir homedir.Dir, change func([]Target) ([]Target, error)) error {
	unlock, err := lock(ctx, dir)
	if err != nil {
		return err
	}
	defer unlock()
	targets, err := Targets(dir)
	if err != nil {
		return err
	}
	targets, err = change(targets)
	if err != nil {
		return err
	}
	text, err := json.Marshal(targetList{1, targets}, jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	if _, err := parseTargets(text); err != nil {
		return err
	}
	return homedir.WriteFile(dir.Path(targetsFile), append(text, '\n'))
}

// lock keeps publishers apart: one that read the log first but spoke second
// would look rolled back. The gate never takes this lock, so it never waits for one.
func lock(ctx context.Context, dir homedir.Dir) (unlock func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, roundTimeout+5*time.Second)
	defer cancel()
	l := flock.New(dir.Path(lockFile))
	if _, err := l.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, fmt.Errorf("waiting for %s: %w", l.Path(), err)
	}
	return func() { _ = l.Unlock() }, nil
}
