package gate

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/disk"
	"github.com/chit/chit/internal/payload"
	"github.com/chit/chit/internal/payload/store"
)

// clockTolerance is how far the clock may read behind the log before grants and approvals stop counting.
const clockTolerance = 5 * time.Minute

// A logTx is the log while the lock is held. It is good only inside the function that it was given to.
type logTx struct {
	gate    *Gate
	config  *config
	wall    int64 // the machine's clock, in Unix milliseconds
	reading reading

	waitingOf map[string]int // by sender, once a share has had to be counted

	payloads map[store.Bucket][]*payload.Payload
	broken   error    // forbids the commit
	after    []func() // to run once the commit is durable
}

// state is what the log adds up to. It is live, so it must not be changed, nor leave the package.
func (tx *logTx) state() *governance.State { return tx.gate.log.State() }

// now is the time for new entries, in Unix milliseconds. It never goes back.
func (tx *logTx) now() int64 { return max(tx.wall, tx.state().Clock) }

// clockBehind reports whether the machine's clock reads well before the log's time.
func clockBehind(wall int64, s *governance.State) bool {
	return wall < s.Clock-clockTolerance.Milliseconds()
}

// append records an event, unless a replay or one of the gate's own checks refuses it, and gives its index.
func (tx *logTx) append(e *governance.Event) (int64, error) {
	if e.Type == governance.EventApproval {
		if err := checkQuorumOfOne(tx.state(), canon.Value(e.Document).Doc(), tx.now()); err != nil {
			return 0, err
		}
	}
	if e.GrantDocument != nil {
		if err := checkNotDatedAhead(e.GrantDocument, tx.now()); err != nil {
			return 0, err
		}
	}
	return tx.gate.log.Append("", e, tx.now())
}

// begin reads the clock, moves whatever follows the last signature out of the log, and records both.
// Grew says that another writer may have been at the log.
func (tx *logTx) begin(grew bool) (err error) {
	var setAside *governance.Event
	if grew || tx.gate.log.Torn() {
		setAside, err = tx.gate.log.SetAside()
		if err != nil {
			return err
		}
	}
	// Reading a long log takes time, in which a grant may have expired, so the clock is read only now.
	if err := tx.readClock(); err != nil || setAside == nil {
		return err
	}
	_, err = tx.append(setAside)
	return err
}

// recordGovernance puts the governance on disk, which is newer than the log's, in the log.
func (tx *logTx) recordGovernance() error {
	event := &governance.Event{Type: governance.EventGovernance, Governance: &tx.config.gov.Documents}
	// A rotation may be dated just after the log's time, and the new key must sign nothing earlier.
	at := max(tx.now(), min(tx.config.gov.SealedAt, tx.state().Clock+1))
	// After a crash the clock may have stepped back before the rotation is recorded.
	if gov := tx.config.gov; gov.AgentID == tx.state().Governance.AgentID && gov.AgentKey != tx.state().Governance.AgentKey {
		keys := gov.Agent.Windows()
		at = max(at, min(keys[len(keys)-1].From, gov.SealedAt))
	}
	if _, err := tx.gate.log.Append("", event, at); err != nil {
		return err
	}
	adopted := *tx.config
	adopted.gov = tx.state().Governance
	tx.config = &adopted
	return nil
}

// storePayload stores the payload of the entry that was appended last.
func (tx *logTx) storePayload(p *payload.Payload, of *governance.Facts, level identity.Sensitivity) {
	if level == identity.Secret || tx.config.gov.Retention(level) == 0 {
		return
	}
	if tx.payloads == nil {
		tx.payloads = map[store.Bucket][]*payload.Payload{}
	}
	p.Index, p.Call, p.Subject = tx.state().Size-1, callMark(of.ArgsHash), of.Subject
	p.InSession = of.Session
	bucket := store.BucketOf(level, p.Index)
	tx.payloads[bucket] = append(tx.payloads[bucket], p)
}

// commit makes the entries and their payloads durable, or neither.
func (tx *logTx) commit() error {
	if tx.broken != nil {
		return tx.broken
	}
	g := tx.gate
	committed := tx.state().Size - int64(g.log.Pending())
	if err := tx.write(); err != nil {
		_ = g.dropUncommitted(committed) // if this fails too, the next writer drops them
		return err
	}
	for _, do := range tx.after {
		do()
	}
	tx.saveReading()
	g.waiting.sweep(g.dir, tx.state())
	*tx = logTx{gate: g, config: tx.config, wall: tx.wall, reading: tx.reading}
	return nil
}

// write writes the payloads before the entries, so that no kill leaves an entry without
// its payload. The disk takes the payloads while the entries are signed and written.
func (tx *logTx) write() error {
	g := tx.gate
	var files []*disk.File
	defer func() {
		for _, file := range files {
			_ = file.Close() // it has been synced, or the commit has failed
		}
	}()
	for _, bucket := range slices.SortedFunc(maps.Keys(tx.payloads), compareBuckets) {
		frame, err := payload.NewFrame(tx.config.recipient, tx.now(), tx.payloads[bucket])
		if err != nil {
			return err
		}
		file, err := bucket.Write(g.dir, frame)
		if err != nil {
			return err
		}
		files = append(files, file)
	}
	return g.log.Commit(g.agent, files...)
}

func compareBuckets(a, b store.Bucket) int {
	return cmp.Or(cmp.Compare(a.First, b.First), cmp.Compare(a.Sensitivity, b.Sensitivity))
}
