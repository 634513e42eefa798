// Package witness publishes a gate's checkpoint to witnesses and fleet logs,
// and keeps what they sign in the log's folder. It only reads the log, and
// takes none of the gate's locks, so no decision ever waits for it.
package witness

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/chit/chit/internal/cosign"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/sleep"
	"github.com/chit/chit/internal/split"
)

// DefaultInterval is how often the daemon publishes.
const DefaultInterval = time.Minute

const roundTimeout = 30 * time.Second

// An Outcome is how publishing to one target went.
type Outcome struct {
	Target
	Size int64 // of the checkpoint that was offered
	Err  error // a [Conflict], if the log is at fault
}

// Publish offers the log's checkpoint to all of a home's targets at once.
func Publish(ctx context.Context, dir homedir.Dir) ([]Outcome, error) {
	targets, err := Targets(dir)
	if len(targets) == 0 {
		return nil, err
	}
	unlock, err := lock(ctx, dir)
	if err != nil {
		return nil, err
	}
	defer unlock()
	log, err := OpenHome(dir)
	if err != nil {
		return nil, err
	}
	// A witness that never saw the lost entries would vouch for the log without them.
	if log.notWhole != nil {
		return nil, log.notWhole
	}
	if err := syncCheckpoint(dir); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, roundTimeout)
	defer cancel()
	outcomes := make([]Outcome, len(targets))
	var all sync.WaitGroup
	for i, t := range targets {
		all.Go(func() { outcomes[i] = Outcome{t, log.N, publish(ctx, dir, log, t)} })
	}
	all.Wait()
	return outcomes, nil
}

func publish(ctx context.Context, dir homedir.Dir, log *Log, t Target) error {
	p, err := t.peer()
	if err != nil {
		return err
	}
	path := dir.Path(homedir.LogDir, p.file)
	var last cosign.Head
	if saved, err := split.ReadFile(path); err == nil {
		last, _ = p.open(cosign.Tidy(saved)) // a damaged file proves nothing, and is replaced
	}
	if last.Origin != log.Origin {
		last = cosign.Head{}
	}
	// What is kept may be the only proof of a rollback, so it is never replaced by less.
	if err := log.Extends(last.Tree); err != nil {
		return err
	}
	// A witness is asked again for a fresh time; a fleet log has nothing to add.
	if t.Kind == KindFleet && last == log.Head {
		return nil
	}
	saved, err := p.publish(ctx, log, last.N)
	if conflict, ok := errors.AsType[Conflict](err); ok {
		return errors.Join(err, homedir.WriteFile(dir.Path(homedir.LogDir, p.refusal), []byte(conflict+"\n")))
	} else if err != nil {
		return err
	}
	if err := homedir.WriteFile(path, saved); err != nil || p.refusal == "" {
		return err
	}
	return homedir.Remove(dir.Path(homedir.LogDir, p.refusal))
}

// Run publishes at once and then about every interval, until ctx ends; an
// interval of zero turns it off. It logs each change in how a target answers.
func Run(ctx context.Context, dir homedir.Dir, interval time.Duration, log *slog.Logger) {
	last := map[Target]string{}
	for interval > 0 {
		outcomes, err := Publish(ctx, dir)
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			outcomes = []Outcome{{Err: err}}
		}
		now := map[Target]string{}
		for _, o := range outcomes {
			level := slog.LevelInfo
			message := "published"
			attrs := []any{"to", o.Name(), "entries", o.Size}
			if o.Err != nil {
				level = slog.LevelWarn
				message = "could not publish"
				attrs = append(attrs, "error", o.Err)
			}
			if _, ok := errors.AsType[Conflict](o.Err); ok {
				level, message = slog.LevelError, "the log contradicts what was published"
			}
			now[o.Target] = message
			if message != last[o.Target] {
				log.Log(ctx, level, message, attrs...)
			}
		}
		last = now
		jitter := rand.N(interval/10 + 1) // gates that started together drift apart
		if sleep.For(ctx, interval-jitter) != nil {
			return
		}
	}
}
