package gate

import (
	"cmp"
	"context"
	"crypto"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/gate/internal/logwriter"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/homedir"
)

// Options say how a Gate signs and tells the time.
type Options struct {
	// Key gives the signer for the agent's key that the policy names. It is
	// asked again when that key changes, so a Gate can outlive a rotation.
	Key func(identity.Key) (crypto.Signer, error)
	// Now is the clock; time.Now if nil.
	Now func() time.Time
	// SegmentSize is the size of the log's files; 32 MiB if zero.
	SegmentSize int64
}

// A Gate decides and records for one home.
type Gate struct {
	dir     homedir.Dir
	options Options
	// config lets callers read their requests' arguments before they queue.
	config atomic.Pointer[config]
	queue  chan *operation
	stop   context.CancelFunc
	done   chan struct{}
	// retaining holds a token during a round of KeepRetention, which does some of its work outside any commit.
	retaining chan struct{}

	// The rest belongs to the goroutine that commits.
	log       *logwriter.Log
	signed    *audit.Checkpoint // the last, which outlives log so that a home put back whole is noticed
	agent     crypto.Signer
	fileStats fileStats
	waiting   waitingFiles

	turn        homedir.Turn // the last, if all of it went well
	droppedUpTo int64        // no payload of an unfinished commit is for an entry before this
	reading     reading      // the last that was saved
	policyCopy  policyCopy
}

// Open starts a gate on the home in dir, with the agent's key. It fails,
// naming the cause, unless the governance and the log pass [Check].
func Open(ctx context.Context, dir string, agent crypto.Signer) (*Gate, error) {
	return OpenWith(ctx, dir, Options{Key: func(identity.Key) (crypto.Signer, error) { return agent, nil }})
}

// OpenWith is Open with Options.
func OpenWith(ctx context.Context, dir string, o Options) (*Gate, error) {
	if o.Now == nil {
		o.Now = time.Now
	}
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	g := &Gate{
		dir: homedir.Dir(dir), options: o, queue: make(chan *operation, 2*maxBatch), stop: stop, done: make(chan struct{}),
		retaining: make(chan struct{}, 1),
	}
	go g.run(life)
	if err := g.check(ctx); err != nil {
		g.stop()
		select { // so that nothing touches the home after this returns, unless its disk hangs
		case <-g.done:
		case <-time.After(commitGrace):
		}
		return nil, err
	}
	return g, nil
}

var errClosed = errors.New("the gate is closed")

// Close finishes the commit and the round of [Gate.KeepRetention] that are under way, and refuses all else.
func (g *Gate) Close() error {
	g.stop()
	<-g.done
	g.retaining <- struct{}{}
	<-g.retaining
	return nil
}

// closeLog forgets all that was read, so that the next commit reads it again.
func (g *Gate) closeLog() {
	if g.log != nil {
		g.signed = cmp.Or(g.log.Signed(), g.signed)
		g.log.Close()
	}
	g.log, g.fileStats, g.waiting = nil, fileStats{}, waitingFiles{}
}

// catchUp brings the gate up to the log and the governance on disk, and records
// what it finds unrecorded: a leap of the clock, a torn tail, a new policy, an unfinished erasure.
// Alone says that nobody else has held the lock since the gate's last turn.
func (g *Gate) catchUp(tx *logTx, alone bool) error {
	grew := g.refreshLog(alone)
	stats := statGovernance(g.dir)
	tx.config = g.config.Load()
	if g.log == nil || !stats.equal(g.fileStats) || tx.config == nil || tx.config.gov != g.log.State().Governance {
		reloaded, err := g.reloadConfig()
		if err != nil {
			return err
		}
		tx.config, g.fileStats = reloaded, stats
	}
	if size := tx.state().Size; grew || !alone || g.mayHoldUncommitted(size) {
		if err := g.dropUncommitted(size); err != nil {
			return err
		}
	}
	if err := tx.begin(grew); err != nil {
		return err
	}
	if tx.config.gov != g.log.State().Governance {
		if err := tx.recordGovernance(); err != nil {
			return err
		}
	}
	g.config.Store(tx.config)
	return tx.finishErasure()
}

// refreshLog reads what other processes have appended, and reports whether there may have been any.
func (g *Gate) refreshLog(alone bool) bool {
	if g.log == nil {
		return true
	}
	grew, err := g.log.Refresh(alone)
	if err != nil {
		g.closeLog() // opening it again names the cause, if it lasts
		return true
	}
	return grew
}

// reloadConfig reads the governance on disk, and finds the key that it names.
func (g *Gate) reloadConfig() (*config, error) {
	g.fileStats = fileStats{}
	o := loadOptions{key: g.options.Key, signed: g.signed}
	if last := g.config.Load(); last != nil {
		o.under = last.gov
	}
	cfg, log, err := load(g.dir, g.log, o)
	if err != nil && g.log == nil && log != nil {
		log.Close() // it was opened on the word of a policy that has failed
		log = nil
	}
	g.log = log
	if err != nil {
		return nil, err
	}
	if h := cfg.gov.NewHandover(o.under); h != nil && h.Lost {
		g.signed = nil
	}
	g.log.State().OnWaitingEnd = g.waiting.noteEnd
	if g.options.SegmentSize > 0 {
		g.log.SegmentSize = g.options.SegmentSize
	}
	want := cfg.gov.AgentKey
	if isKey(g.agent, want) {
		return cfg, nil
	}
	agent, err := g.options.Key(want)
	if err != nil {
		return nil, err
	}
	if !isKey(agent, want) {
		return nil, fmt.Errorf("the sealed policy names the agent's key %s, and the gate was given another", want.DID())
	}
	g.agent = agent
	return cfg, nil
}

func isKey(signer crypto.Signer, want identity.Key) bool {
	have, _ := identity.KeyOf(signer)
	return have == want
}
