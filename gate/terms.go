package gate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"filippo.io/age"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/gate/internal/logwriter"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/payload"
	"github.com/chit/chit/internal/split"
)

// terms are a verified signed policy with what it takes to act under it.
type terms struct {
	dir          homedir.Dir
	signedPolicy *governance.Verified
	names        *Pseudonyms
	recipient    age.Recipient
}

var governanceFiles = [...]string{homedir.OwnerFile, homedir.AgentFile, homedir.PolicyFile, pseudonymFile}

// stamps notice a change to the governance without reading it.
type stamps [len(governanceFiles)]fs.FileInfo

func readStamps(dir homedir.Dir) (s stamps) {
	for i, name := range governanceFiles {
		s[i], _ = os.Stat(dir.Path(name))
	}
	return s
}

func (s stamps) equal(other stamps) bool { return slices.EqualFunc(s[:], other[:], unchanged) }

func (s stamps) policyFile() fs.FileInfo {
	return s[slices.Index(governanceFiles[:], homedir.PolicyFile)]
}

// unchanged is false for a file that was missing either time.
func unchanged(before, after fs.FileInfo) bool {
	if before == nil || after == nil {
		return false
	}
	return os.SameFile(before, after) && before.Size() == after.Size() && before.ModTime().Equal(after.ModTime())
}

func noHome(dir homedir.Dir, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is no home at %s, so no identity or policy; run `chit init`", dir)
	}
	return err
}

func readDocuments(dir homedir.Dir) (d governance.Documents, err error) {
	var texts [3][]byte
	for i, what := range [...]string{"the owner's identity", "the agent's identity", "the sealed policy"} {
		path := dir.Path(governanceFiles[i])
		if texts[i], err = split.ReadFile(path); errors.Is(err, fs.ErrNotExist) {
			return d, fmt.Errorf("%s, %s, is missing; `chit doctor` says how to mend it", what, path)
		} else if err != nil {
			return d, err
		}
	}
	policy, err := canon.Parse(texts[2])
	if err != nil {
		return d, fmt.Errorf("the sealed policy, %s, is not JSON (%w); run `chit policy seal`", dir.Path(homedir.PolicyFile), err)
	}
	return governance.Documents{Owner: string(texts[0]), Agent: string(texts[1]), Policy: []byte(policy.Value())}, nil
}

// load makes every check that a gate must pass before it answers. The signed policy
// that it gives is the log's own, or a newer one that may follow it. It opens
// the log unless one is given, and returns the log whether or not it fails.
func load(dir homedir.Dir, log *logwriter.Log, earlier ...*audit.Checkpoint) (*terms, *logwriter.Log, error) {
	d, err := readDocuments(dir)
	if err != nil {
		return nil, log, err
	}
	if log == nil {
		if log, err = logwriter.Open(string(dir), earlier...); err != nil {
			return nil, nil, err
		}
	}
	t := &terms{dir: dir}
	if t.signedPolicy, err = signedPolicyFor(d, log.State()); err != nil {
		return nil, log, fmt.Errorf("the governance in %s is refused: %w; the owner can run `chit policy seal` again, or `chit doctor`", dir, err)
	}
	if t.recipient, err = payload.ParseRecipient(t.signedPolicy.Recipient); err != nil {
		return nil, log, fmt.Errorf("the sealed policy's payload_recipient: %w", err)
	}
	if t.names, err = LoadPseudonyms(string(dir)); err == nil && t.names.id() != t.signedPolicy.Pseudonyms {
		err = fmt.Errorf("%s is not the key that the sealed policy names; restore it, or run `chit policy seal`", dir.Path(pseudonymFile))
	}
	return t, log, err
}

func signedPolicyFor(d governance.Documents, s *governance.State) (*governance.Verified, error) {
	logged := s.Governance.Documents
	if !bytes.Equal(d.Policy, logged.Policy) {
		return s.Next(d)
	}
	// The policy names both files by digest, so a copy that differs only in line endings still loads.
	if d.Owner != logged.Owner || d.Agent != logged.Agent {
		if _, err := governance.Load(d, s.Guardians...); err != nil {
			return nil, err
		}
	}
	return s.Governance, nil
}

// A View is a home as a gate would find it, read without a key and without recording anything.
type View struct {
	State      *governance.State
	Pseudonyms *Pseudonyms
	terms      *terms
}

// Check is the one call that a daemon needs before it starts. It fails, naming
// the cause, if either identity or the sealed policy is missing, badly signed,
// not the log owner's, older than one in the log, or without sound thresholds,
// or if the log is shorter than it has been or does not replay from its cached state.
func Check(ctx context.Context, dir string) (*View, error) {
	unlock, err := homedir.Dir(dir).Lock(ctx)
	if err != nil {
		return nil, noHome(homedir.Dir(dir), err)
	}
	defer unlock()
	t, log, err := load(homedir.Dir(dir), nil)
	if log != nil {
		defer log.Close()
	}
	if err != nil {
		return nil, err
	}
	if s := log.State(); t.signedPolicy != s.Governance {
		if err := s.Adopt(t.signedPolicy.Documents); err != nil {
			return nil, err
		}
	}
	return &View{State: log.State(), Pseudonyms: t.names, terms: t}, nil
}

// ClockBehind reports whether a time is so far before the log's that no grant or approval would count.
func (v *View) ClockBehind(now time.Time) bool { return clockBehind(now.UnixMilli(), v.State) }

// Explain says what the gate would answer at a time, and records nothing. With
// a draft, it decides under that instead of the sealed policy.
func (v *View) Explain(r Request, at time.Time, draft *policy.Policy) (Answer, error) {
	t := *v.terms
	if draft != nil {
		signedPolicy, sealed := *t.signedPolicy, *t.signedPolicy.SealedPolicy
		sealed.Policy = t.names.disguise(draft)
		signedPolicy.SealedPolicy, t.signedPolicy = &sealed, &signedPolicy
	}
	c, err := t.read(r)
	if err != nil {
		return Answer{}, err
	}
	c.decide(&t, v.State, at.UnixMilli(), &waitingRoom{stale: true})
	answer := c.answer()
	if answer.Decision == governance.Ask && v.State.FindWaiting(answer.Approval, at.UnixMilli()) == nil {
		answer.Approval, answer.Message = "", answer.Reason.Explain() // nothing has asked yet
	}
	return answer, nil
}
