package gate

import (
	"context"
	"crypto"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/chit/chit/gate/internal/logwriter"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/logfile"
	"github.com/chit/chit/internal/origin"
)

// A Change is the governance that a home is to have.
type Change struct {
	Owner, Agent         crypto.Signer
	OwnerFile, AgentFile []byte // identity files that name those keys
	Recipient            string // the age key to which payloads are encrypted
	// Rotate, if not nil, gives the identity files instead. It is called under the home's lock with the
	// time at which a key retires, which is after all that the old key has signed for the gate.
	Rotate func(at time.Time) (ownerFile, agentFile []byte, err error)
	// Policy replaces the rules, and moves the home to the current version. If it is nil both stay, and a new home gets the starting policy.
	Policy *policy.Policy
	// KeepVersion seals Policy at the version that the home has, for an edit that is made in passing.
	KeepVersion bool
	// Draft, if not nil, replaces the YAML that the owner edits.
	Draft []byte
	// NewLog starts another log, which names the old one and takes over all that it forbids.
	// The old one goes, with its payloads, to a folder named "retired".
	NewLog bool
	// Repair accepts a damaged log, which goes on from its last sound entry. What is lost is moved to
	// "retired", and the owner signs the loss. Then, as when NewLog finds damage, the gate is disarmed.
	Repair bool
	// Restored is Repair for a home from a backup, which may have lost entries although its log is whole.
	Restored bool
	// Now is the clock; time.Now if nil.
	Now func() time.Time
}

// Seal signs a change of governance and records it, opening the log of a new
// home. Wherever it is interrupted, the home has the old governance or the new.
func Seal(ctx context.Context, dir string, c Change) (*governance.Verified, error) {
	if c.Now == nil {
		c.Now = time.Now
	}
	gov, err := c.write(ctx, homedir.Dir(dir))
	if err != nil {
		return nil, err
	}
	// Any gate records a newer policy that it finds, so a crash before this loses nothing.
	key := func(identity.Key) (crypto.Signer, error) { return c.Agent, nil }
	g, err := OpenWith(ctx, dir, Options{Key: key, Now: c.Now})
	if err != nil {
		return nil, err
	}
	return gov, g.Close()
}

// LatestGovernance gives the latest valid governance of a home, even if its files are
// damaged, for showing what a new one would change.
func LatestGovernance(ctx context.Context, dir string) (*governance.Verified, error) {
	unlock, err := homedir.Dir(dir).Lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	state, latest, err := readLatest(homedir.Dir(dir))
	if err != nil {
		return nil, err
	}
	return governance.Load(latest.Documents, state.Guardians...) // a cached state has not read the identity files
}

// readLatest gives the log's state, and the governance on disk if that may follow it, else the log's.
func readLatest(dir homedir.Dir) (*governance.State, *governance.Verified, error) {
	log, err := logwriter.Open(string(dir))
	if err != nil {
		return nil, nil, err
	}
	defer log.Close()
	if d, err := readDocuments(dir); err == nil {
		if gov, err := verifyGovernance(d, log.State()); err == nil {
			return log.State(), gov, nil
		}
	}
	return log.State(), log.State().Governance, nil
}

func (c *Change) write(ctx context.Context, dir homedir.Dir) (*governance.Verified, error) {
	unlock, err := dir.Lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if c.NewLog || c.Repair || c.Restored {
		gov, err := c.handOver(dir)
		if gov != nil || err != nil {
			return gov, err
		}
	}
	state, sealed := governance.NewState(), governance.SealedPolicy{Log: origin.New()}
	fresh := neverSealed(dir)
	if !fresh {
		var latest *governance.Verified
		state, latest, err = readLatest(dir)
		if err != nil {
			return nil, err
		}
		sealed = *latest.SealedPolicy
	}
	sealed.SealedAt, err = c.date(dir, state)
	if err != nil {
		return nil, err
	}
	gov, err := c.sign(dir, sealed, state)
	if err != nil {
		return nil, err
	}
	files, err := c.files(gov)
	if err != nil {
		return nil, err
	}
	if !fresh {
		return gov, dir.Commit(files)
	}
	first, err := logwriter.Begin(c.Agent, gov.Documents, gov.SealedAt)
	if err != nil {
		return nil, err
	}
	maps.Copy(files, first)
	return gov, dir.Commit(files)
}

// date gives the time of the change, and has a rotation dated so.
func (c *Change) date(dir homedir.Dir, s *governance.State) (at int64, err error) {
	at = c.Now().UnixMilli()
	if c.Rotate == nil {
		return at, nil
	}
	if clockBehind(at, s) {
		return 0, errors.New("nothing was changed: the clock reads before the log's time, so a rotation would disown " +
			"what the old key has signed; mend the clock, or run `chit clock reset`")
	}
	if err := checkNoLeap(dir, c.Now(), s); err != nil {
		return 0, err
	}
	at = max(at, s.Clock+1)
	c.OwnerFile, c.AgentFile, err = c.Rotate(time.UnixMilli(at))
	return at, err
}

func neverSealed(dir homedir.Dir) bool {
	exists := func(name string) bool { return homedir.Exists(dir.Path(name)) }
	return !exists(homedir.PolicyFile) && !exists(homedir.LogDir) && !exists(logfile.MarkFile) && !exists(logfile.AgentCertFile)
}

// sign makes the governance that follows sealed. It updates the owner's file and the draft in c where they must change.
func (c *Change) sign(dir homedir.Dir, sealed governance.SealedPolicy, s *governance.State) (*governance.Verified, error) {
	owner, err := identity.Parse(c.OwnerFile)
	if err != nil {
		return nil, fmt.Errorf("the owner's identity file: %w", err)
	}
	names, err := ensurePseudonyms(dir)
	if err != nil {
		return nil, err
	}
	if c.Policy == nil && sealed.Spec == "" { // a new home
		text := policy.Starter(owner.Governance.Thresholds)
		c.Policy, err = policy.Parse(text)
		if err != nil {
			return nil, err
		}
		if !homedir.Exists(dir.Path(homedir.DraftFile)) {
			c.Draft = text
		}
	}
	hadQuorum := sealed.Quorum != nil
	if c.Policy != nil {
		if err := c.chooseVersion(&sealed); err != nil {
			return nil, fmt.Errorf("nothing was changed: %w", err)
		}
		sealed.Policy = names.pseudonymise(c.Policy)
	}
	// A quorum that came with the identity stays, and the policy must then supply its keys.
	stated := &owner.Governance
	keepQuorum := sealed.Quorum == nil && !hadQuorum
	if stated.Thresholds != sealed.Thresholds || !keepQuorum && !sealed.Quorum.Matches(stated.Quorum) {
		stated.Thresholds = sealed.Thresholds
		if !keepQuorum {
			stated.Quorum = sealed.Quorum.Stated()
		}
		c.OwnerFile, err = owner.Sign(c.Owner)
		if err != nil {
			return nil, err
		}
	}
	sealed.Serial++
	sealed.Recipient, sealed.Pseudonyms = c.Recipient, names.id()
	gov, err := sealed.Seal(c.Owner, c.OwnerFile, c.AgentFile, s.Guardians...)
	if err == nil {
		_, err = s.Next(gov.Documents)
	}
	if err != nil {
		return nil, fmt.Errorf("nothing was changed: %w", err)
	}
	return gov, nil
}

// chooseVersion moves new rules to the current version, and checks that they can work under it.
func (c *Change) chooseVersion(sealed *governance.SealedPolicy) error {
	draft := governance.Draft(c.Policy)
	if !c.KeepVersion || sealed.Version() != 1 {
		sealed.Spec = draft.Spec
		_, err := draft.Lint()
		return err
	}
	if keys := c.Policy.NewKeys(); len(keys) > 0 {
		return fmt.Errorf("%s needs %s; run `chit policy seal` first, which moves the home to it", keys[0], draft.Spec)
	}
	return nil
}

// files gives what the home must hold for some governance, by name.
func (c *Change) files(gov *governance.Verified) (map[string][]byte, error) {
	indented := jsontext.Value(gov.Documents.Policy).Clone()
	if err := indented.Indent(); err != nil {
		return nil, err
	}
	agentCert, err := logwriter.AgentCert(c.Owner, gov)
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{
		homedir.OwnerFile:     c.OwnerFile,
		homedir.AgentFile:     c.AgentFile,
		homedir.PolicyFile:    append(indented, '\n'),
		logfile.AgentCertFile: agentCert,
	}
	if c.Draft != nil {
		files[homedir.DraftFile] = c.Draft
	}
	return files, nil
}
