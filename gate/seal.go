package gate

import (
	"context"
	"crypto"
	"fmt"
	"maps"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/chit/chit/gate/internal/logwriter"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/logfile"
	"github.com/chit/chit/internal/origin"
	"github.com/chit/chit/internal/payload"
)

// A Change is the governance that a home is to have.
type Change struct {
	Owner, Agent         crypto.Signer
	OwnerFile, AgentFile []byte // identity files that name those keys
	Recipient            string // the age key to which payloads are encrypted
	// Policy replaces the rules. If it is nil they stay, and a new home gets the starting policy.
	Policy *policy.Policy
	// Draft, if not nil, replaces the YAML that the owner edits.
	Draft []byte
	// NewLog starts another log, moving any old one with its payloads to a folder named "retired".
	NewLog bool
}

// Seal signs a change of governance and records it, opening the log of a new
// home. Wherever it is interrupted, the home has the old governance or the new.
func Seal(ctx context.Context, dir string, c Change) (*governance.Verified, error) {
	signedPolicy, err := c.write(ctx, homedir.Dir(dir))
	if err != nil {
		return nil, err
	}
	// Any gate records a newer policy that it finds, so a crash before this loses nothing.
	g, err := Open(ctx, dir, c.Agent)
	if err != nil {
		return nil, err
	}
	return signedPolicy, g.Close()
}

// InForce gives the latest sound signed policy of a home, even if its files are
// damaged, for showing what a new one would change.
func InForce(ctx context.Context, dir string) (*governance.Verified, error) {
	unlock, err := homedir.Dir(dir).Lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	_, latest, err := history(homedir.Dir(dir))
	return latest, err
}

// history gives the log's state, and the signed policy on disk if that may follow it, else the log's.
func history(dir homedir.Dir) (*governance.State, *governance.Verified, error) {
	log, err := logwriter.Open(string(dir))
	if err != nil {
		return nil, nil, err
	}
	defer log.Close()
	if d, err := readDocuments(dir); err == nil {
		if signedPolicy, err := signedPolicyFor(d, log.State()); err == nil {
			return log.State(), signedPolicy, nil
		}
	}
	return log.State(), log.State().Governance, nil
}

func (c Change) write(ctx context.Context, dir homedir.Dir) (*governance.Verified, error) {
	unlock, err := dir.Lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	state, sealed := governance.NewState(), governance.SealedPolicy{Log: origin.New()}
	fresh := c.NewLog || !homedir.Exists(dir.Path(homedir.PolicyFile)) && !homedir.Exists(dir.Path(homedir.LogDir)) && !homedir.Exists(dir.Path(logfile.MarkFile))
	if !fresh {
		var latest *governance.Verified
		if state, latest, err = history(dir); err != nil {
			return nil, err
		}
		sealed = *latest.SealedPolicy
	}
	files := map[string][]byte{}
	signedPolicy, err := c.sign(dir, sealed, state, files)
	if err != nil {
		return nil, err
	}
	if !fresh {
		return signedPolicy, dir.Commit(files)
	}
	first, err := logwriter.Begin(c.Agent, signedPolicy.Documents, signedPolicy.SealedAt)
	if err != nil {
		return nil, err
	}
	maps.Copy(files, first)
	return signedPolicy, dir.Commit(files, retire(dir)...)
}

// sign makes the signed policy that follows sealed, and adds its files.
func (c Change) sign(dir homedir.Dir, sealed governance.SealedPolicy, s *governance.State, files map[string][]byte) (*governance.Verified, error) {
	owner, err := identity.Parse(c.OwnerFile)
	if err != nil {
		return nil, fmt.Errorf("the owner's identity file: %w", err)
	}
	names, err := ensurePseudonyms(dir)
	if err != nil {
		return nil, err
	}
	if c.Policy == nil && sealed.Serial == 0 {
		text := policy.Starter(owner.Governance.Thresholds)
		if c.Policy, err = policy.Parse(text); err != nil {
			return nil, err
		}
		if !homedir.Exists(dir.Path(homedir.DraftFile)) {
			c.Draft = text
		}
	}
	stated, hadQuorum := &owner.Governance, sealed.Quorum != nil
	if c.Policy != nil {
		sealed.Policy = names.disguise(c.Policy)
	}
	// A quorum that came with the identity stays, and the policy must then supply its keys.
	if keep := sealed.Quorum == nil && !hadQuorum; stated.Thresholds != sealed.Thresholds || !keep && !sealed.Quorum.Matches(stated.Quorum) {
		if stated.Thresholds = sealed.Thresholds; !keep {
			stated.Quorum = sealed.Quorum.Stated()
		}
		if c.OwnerFile, err = owner.Sign(c.Owner); err != nil {
			return nil, err
		}
	}
	sealed.Serial, sealed.SealedAt = sealed.Serial+1, time.Now().UnixMilli()
	sealed.Recipient, sealed.Pseudonyms = c.Recipient, names.id()
	signedPolicy, err := sealed.Seal(c.Owner, c.OwnerFile, c.AgentFile, s.Guardians...)
	if err == nil {
		_, err = s.Next(signedPolicy.Documents)
	}
	if err != nil {
		return nil, fmt.Errorf("nothing was changed: %w", err)
	}
	indented := jsontext.Value(signedPolicy.Documents.Policy).Clone()
	if err := indented.Indent(); err != nil {
		return nil, err
	}
	if files[logfile.AgentCertFile], err = logwriter.AgentCert(c.Owner, signedPolicy); err != nil {
		return nil, err
	}
	files[homedir.OwnerFile], files[homedir.AgentFile], files[homedir.PolicyFile] = c.OwnerFile, c.AgentFile, append(indented, '\n')
	if c.Draft != nil {
		files[homedir.DraftFile] = c.Draft
	}
	return signedPolicy, nil
}

// retire gives the moves that take a log, and all that is numbered by its entries, out of a new log's way.
func retire(dir homedir.Dir) (moves []homedir.Move) {
	to := filepath.Join(retiredDir, time.Now().UTC().Format("2006-01-02T150405.000"))
	for _, name := range []string{payload.Dir, erasureFile, logwriter.CallsFile, logfile.MarkFile, logfile.AgentCertFile, homedir.LogDir} {
		if homedir.Exists(dir.Path(name)) {
			moves = append(moves, homedir.Move{From: name, To: filepath.Join(to, name)})
		}
	}
	return moves
}
