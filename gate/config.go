package gate

import (
	"bytes"
	"crypto"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"filippo.io/age"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/gate/internal/logwriter"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/payload"
	"github.com/chit/chit/internal/sig"
	"github.com/chit/chit/internal/split"
)

// A config is verified governance, with the keys that it takes to decide under it. It is never changed, only replaced.
type config struct {
	dir        homedir.Dir
	gov        *governance.Verified
	pseudonyms *Pseudonyms
	recipient  age.Recipient
}

var governanceFiles = [...]string{homedir.OwnerFile, homedir.AgentFile, homedir.PolicyFile, pseudonymFile}

// fileStats notice a change to the governance without reading it.
type fileStats [len(governanceFiles)]fs.FileInfo

func statGovernance(dir homedir.Dir) (s fileStats) {
	for i, name := range governanceFiles {
		s[i], _ = os.Stat(dir.Path(name))
	}
	return s
}

func (s fileStats) equal(other fileStats) bool { return slices.EqualFunc(s[:], other[:], unchanged) }

func (s fileStats) policyFile() fs.FileInfo {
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
		return fmt.Errorf("there is no home at %s, so no identity or policy; run `chit init`, or `chit restore` with a backup", dir)
	}
	return err
}

func readDocuments(dir homedir.Dir) (d governance.Documents, err error) {
	var texts [3][]byte
	for i, what := range [...]string{"the owner's identity", "the agent's identity", "the sealed policy"} {
		path := dir.Path(governanceFiles[i])
		texts[i], err = split.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			return d, fmt.Errorf("%s, %s, is missing; `chit doctor` says how to mend it", what, path)
		}
		if err != nil {
			return d, err
		}
	}
	policy, err := canon.Parse(texts[2])
	if err != nil {
		return d, fmt.Errorf("the sealed policy, %s, is not JSON (%w); run `chit policy seal`", dir.Path(homedir.PolicyFile), err)
	}
	return governance.Documents{Owner: string(texts[0]), Agent: string(texts[1]), Policy: []byte(policy.Value())}, nil
}

// loadOptions are what a running gate adds to the opening of its log.
type loadOptions struct {
	key    func(identity.Key) (crypto.Signer, error)
	signed *audit.Checkpoint    // the last that it signed
	under  *governance.Verified // the governance of that time
}

// open takes the word of the sealed policy on disk, which load goes on to verify.
func (o loadOptions) open(dir homedir.Dir, sealed canon.Doc) (*logwriter.Log, error) {
	// A log may be shorter than the gate left it only if the owner has since signed a loss.
	if o.under != nil && statesLaterLoss(sealed, o.under) {
		o.signed = nil
	}
	agent, _ := sig.KeyFromHex(sealed.Get("agent_public_key").Raw())
	return logwriter.OpenWith(string(dir), logwriter.Progress{Key: identity.Key(agent), Signer: o.key}, o.signed)
}

// statesLaterLoss reports whether a sealed policy states a loss that came after some governance.
func statesLaterLoss(sealed canon.Doc, under *governance.Verified) bool {
	follows := sealed.Get("follows").Doc()
	stated, last := governance.Handover{At: follows.Int("at"), Nonce: follows.Text("nonce")}, under.Loss()
	if !follows.Has("lost") || last.Knows(stated) {
		return false
	}
	// Only the clock orders two restores. A slow one leaves their dates to the backups, but it still dates their seals.
	return stated.Knows(last) || stated.At > last.At || sealed.Int("sealed_at") >= under.SealedAt
}

// load makes every check that a gate must pass before it answers. The governance
// that it gives is the log's own, or a newer one that may follow it. It opens
// the log unless one is given, and returns the log whether or not it fails.
func load(dir homedir.Dir, log *logwriter.Log, o loadOptions) (*config, *logwriter.Log, error) {
	d, err := readDocuments(dir)
	if err != nil {
		return nil, log, err
	}
	if log == nil {
		log, err = o.open(dir, canon.Value(d.Policy).Doc())
		if err != nil {
			return nil, nil, err
		}
	}
	renameWaitingFiles(dir)
	if err := checkErasureFile(dir); err != nil {
		return nil, log, err
	}
	cfg, err := newConfig(dir, d, log.State())
	return cfg, log, err
}

func newConfig(dir homedir.Dir, d governance.Documents, s *governance.State) (*config, error) {
	gov, err := verifyGovernance(d, s)
	if err != nil {
		return nil, fmt.Errorf("the governance in %s is refused: %w; the owner can run `chit policy seal` again, or `chit doctor`",
			dir, err)
	}
	recipient, err := payload.ParseRecipient(gov.Recipient)
	if err != nil {
		return nil, fmt.Errorf("the sealed policy's payload_recipient: %w", err)
	}
	names, err := LoadPseudonyms(string(dir))
	if err != nil {
		return nil, err
	}
	if names.id() != gov.Pseudonyms {
		return nil, fmt.Errorf("%s is not the key that the sealed policy names; restore it, or run `chit policy seal`",
			dir.Path(pseudonymFile))
	}
	return &config{dir: dir, gov: gov, pseudonyms: names, recipient: recipient}, nil
}

// verifyGovernance gives the log's own governance if that is what the documents are, or else a newer one that may follow it.
func verifyGovernance(d governance.Documents, s *governance.State) (*governance.Verified, error) {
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
