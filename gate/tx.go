package gate

import (
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/payload"
)

// clockTolerance is how far the clock may read behind the log before grants and approvals stop counting.
const clockTolerance = 5 * time.Minute

// A Tx is the log while the lock is held. It is good only inside the function that it was given to.
type Tx struct {
	gate  *Gate
	terms *terms
	wall  int64

	payloads map[payload.Bucket][]*payload.Payload
	broken   error    // forbids the commit
	after    []func() // to run once the commit is durable
}

// State is what the log adds up to. It must not be changed, nor kept.
func (tx *Tx) State() *governance.State { return tx.gate.log.State() }

// Now is the time for new entries, in Unix milliseconds. It never goes back.
func (tx *Tx) Now() int64 { return max(tx.wall, tx.State().Clock) }

// ClockBehind reports whether the machine's clock reads well before the log's time.
func (tx *Tx) ClockBehind() bool { return clockBehind(tx.wall, tx.State()) }

func clockBehind(wall int64, s *governance.State) bool {
	return wall < s.Clock-clockTolerance.Milliseconds()
}

// Append records an event, unless a replay would refuse it, and gives its index.
func (tx *Tx) Append(e *governance.Event) (int64, error) {
	return tx.gate.log.Append("", e, tx.Now())
}

func (tx *Tx) adopt() error {
	if _, err := tx.Append(&governance.Event{Type: governance.EventGovernance, Governance: &tx.terms.signedPolicy.Documents}); err != nil {
		return err
	}
	adopted := *tx.terms
	adopted.signedPolicy = tx.State().Governance
	tx.terms = &adopted
	return nil
}

// keep stores the payload of the entry that was appended last.
func (tx *Tx) keep(p *payload.Payload, level identity.Sensitivity) {
	if level == identity.Secret || tx.terms.signedPolicy.Retention(level) == 0 {
		return
	}
	if tx.payloads == nil {
		tx.payloads = map[payload.Bucket][]*payload.Payload{}
	}
	p.Index = tx.State().Size - 1
	bucket := payload.BucketOf(level, p.Index)
	tx.payloads[bucket] = append(tx.payloads[bucket], p)
}

// commit makes the entries and their payloads durable, side by side so that they wait for the disk together.
func (tx *Tx) commit() error {
	if tx.broken != nil {
		return tx.broken
	}
	g, now := tx.gate, tx.Now()
	var writes errgroup.Group
	for bucket, payloads := range tx.payloads {
		writes.Go(func() error {
			frame, err := payload.NewFrame(tx.terms.recipient, now, payloads)
			if err != nil {
				return err
			}
			return bucket.Append(g.dir, frame)
		})
	}
	err := g.log.Commit(g.agent)
	if err := errors.Join(err, writes.Wait()); err != nil {
		return err
	}
	for _, do := range tx.after {
		do()
	}
	g.waiting.sweep(g.dir, tx.State())
	*tx = Tx{gate: g, terms: tx.terms, wall: tx.wall}
	return nil
}
