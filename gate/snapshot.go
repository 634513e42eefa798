package gate

import (
	"context"
	"crypto"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/daemonapi"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/sig"
)

// A Snapshot is how a gate stood at one moment. It is a copy: nothing done to it reaches the gate.
type Snapshot struct {
	// Governance is the same pointer in every snapshot until a new policy is in force.
	Governance  *governance.Verified
	Pseudonyms  *Pseudonyms
	Entries     int64 // in the log
	Waiting     int   // calls that asked for approval and are not yet used or swept away
	Disarmed    bool
	LogTime     time.Time // the latest in the log
	Now         time.Time // what a new entry would be dated, which is never before LogTime
	ClockBehind bool      // the machine's clock is so far behind LogTime that no grant or approval counts

	agent      func() crypto.Signer // a function, so that no format verb can print the key
	policyPath string
	policyFile fs.FileInfo
}

// Snapshot has the gate check its governance and its log, as it does before
// each decision, and says what it found. It fails if a decision would.
func (g *Gate) Snapshot(ctx context.Context) (*Snapshot, error) {
	return query(ctx, g, func(tx *logTx) (*Snapshot, error) {
		state := tx.state()
		gov, err := g.policyCopy.of(state)
		if err != nil {
			return nil, err
		}
		agent := g.agent
		return &Snapshot{
			agent:      func() crypto.Signer { return agent },
			Governance: gov, Pseudonyms: tx.config.pseudonyms,
			Entries: state.Size, Waiting: state.WaitingCount, Disarmed: state.Disarmed,
			LogTime: time.UnixMilli(state.Clock), Now: time.UnixMilli(tx.now()), ClockBehind: clockBehind(tx.wall, state),
			policyPath: g.dir.Path(homedir.PolicyFile), policyFile: g.fileStats.policyFile(),
		}, nil
	})
}

// Stale reports whether the governance may have changed since the snapshot. Every
// change of it, a rotation included, seals a new policy, so this costs one stat and no lock.
func (s *Snapshot) Stale() bool {
	file, _ := os.Stat(s.policyPath)
	return !unchanged(s.policyFile, file)
}

// SignConnection has the agent's key sign the channel binding of a TLS connection, by which a daemon proves itself.
func (s *Snapshot) SignConnection(binding []byte) (signature string, err error) {
	signed, err := sig.Sign(s.agent(), daemonapi.ProofMessage(binding))
	return signed.B64(), err
}

// A policyCopy keeps the signed policy by which the gate decides out of callers' hands.
type policyCopy struct{ original, clone *governance.Verified }

func (c *policyCopy) of(s *governance.State) (*governance.Verified, error) {
	if c.original != s.Governance {
		documents := s.Governance.Documents
		documents.Policy = slices.Clone(documents.Policy)
		clone, err := governance.Load(documents, s.Guardians...)
		if err != nil {
			return nil, err
		}
		c.original, c.clone = s.Governance, clone
	}
	return c.clone, nil
}

// View is [Check] for a gate that is open. Its State is a copy of the gate's.
func (g *Gate) View(ctx context.Context) (*View, error) {
	return query(ctx, g, func(tx *logTx) (*View, error) {
		saved, err := tx.state().Save()
		if err != nil {
			return nil, err
		}
		state, err := governance.Restore(saved)
		if err != nil {
			return nil, err
		}
		copied := *tx.config
		copied.gov = state.Governance
		return &View{State: state, Pseudonyms: copied.pseudonyms, config: &copied}, nil
	})
}
