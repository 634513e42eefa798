package gate

import (
	"context"
	"crypto"
	_ "embed" // for the starting policy
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/home"
	"github.com/chit/chit/internal/payload"
)

//go:embed starter.yaml
var starter []byte

// A Change is the governance that a home is to have.
type Change struct {
	Owner, Agent         crypto.Signer
	OwnerFile, AgentFile []byte // identity files that name those keys
	Recipient            string // the age key to which payloads are encrypted
	// Policy replaces the rules. If it is nil they stay, and a new home gets the starting policy.
	Policy *governance.Policy
	// Draft, if not nil, replaces the YAML that the owner edits.
	Draft []byte
	// NewLog starts another log, moving any old one with its payloads to a folder named "retired".
	NewLog bool
}

// Seal signs a change of governance and records it, opening the log of a new
// home. Wherever it is interrupted, the home has the old governance or the new.
func Seal(ctx context.Context, dir string, c Change) (*governance.Charter, error) {
	charter, err := c.write(ctx, home.Dir(dir))
	if err != nil {
		return nil, err
	}
	// Any gate records a newer policy that it finds, so a crash before this loses nothing.
	g, err := Open(ctx, dir, c.Agent)
	if err != nil {
		return nil, err
	}
	return charter, g.Close()
}

// InForce gives the latest sound charter of a home, even if its files are
// damaged, for showing what a new one would change.
func InForce(ctx context.Context, dir string) (*governance.Charter, error) {
	unlock, err := home.Dir(dir).Lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	_, latest, err := history(home.Dir(dir))
	return latest, err
}

// history gives the log's state, and the charter on disk if that may follow it, else the log's.
func history(dir home.Dir) (*governance.State, *governance.Charter, error) {
	log, err := audit.OpenLog(string(dir))
	if err != nil {
		return nil, nil, err
	}
	defer log.Close()
	if d, err := readDocuments(dir); err == nil {
		if charter, err := charterFor(d, log.State()); err == nil {
			return log.State(), charter, nil
		}
	}
	return log.State(), log.State().Charter, nil
}

func (c Change) write(ctx context.Context, dir home.Dir) (*governance.Charter, error) {
	unlock, err := dir.Lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	state, sealed := governance.NewState(), governance.SealedPolicy{Log: governance.NewOrigin()}
	fresh := c.NewLog || !home.Exists(dir.Path(home.PolicyFile)) && !home.Exists(dir.Path(home.LogDir)) && !home.Exists(dir.Path(audit.MarkFile))
	if !fresh {
		var latest *governance.Charter
		if state, latest, err = history(dir); err != nil {
			return nil, err
		}
		sealed = *latest.SealedPolicy
	}
	files := map[string][]byte{}
	charter, err := c.sign(dir, sealed, state, files)
	if err != nil {
		return nil, err
	}
	if !fresh {
		return charter, dir.Commit(files)
	}
	first, err := audit.Begin(c.Agent, charter.Documents, charter.SealedAt)
	if err != nil {
		return nil, err
	}
	maps.Copy(files, first)
	return charter, dir.Commit(files, retire(dir)...)
}

// sign makes the charter that follows sealed, and adds its files.
func (c Change) sign(dir home.Dir, sealed governance.SealedPolicy, s *governance.State, files map[string][]byte) (*governance.Charter, error) {
	owner, err := identity.Parse(c.OwnerFile)
	if err != nil {
		return nil, fmt.Errorf("the owner's identity file: %w", err)
	}
	names, err := ensurePseudonyms(dir)
	if err != nil {
		return nil, err
	}
	if c.Policy == nil && sealed.Serial == 0 {
		text := startingPolicy(owner.Governance.Thresholds)
		if c.Policy, err = governance.ParsePolicy(text); err != nil {
			return nil, err
		}
		if !home.Exists(dir.Path(home.DraftFile)) {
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
	charter, err := sealed.Seal(c.Owner, c.OwnerFile, c.AgentFile, s.Guardians...)
	if err == nil {
		_, err = s.Next(charter.Documents)
	}
	if err != nil {
		return nil, fmt.Errorf("nothing was changed: %w", err)
	}
	policy := jsontext.Value(charter.Documents.Policy).Clone()
	if err := policy.Indent(); err != nil {
		return nil, err
	}
	if files[audit.AppointmentFile], err = audit.Appoint(c.Owner, charter); err != nil {
		return nil, err
	}
	files[home.OwnerFile], files[home.AgentFile], files[home.PolicyFile] = c.OwnerFile, c.AgentFile, append(policy, '\n')
	if c.Draft != nil {
		files[home.DraftFile] = c.Draft
	}
	return charter, nil
}

// startingPolicy keeps the thresholds that the owner's identity already has.
func startingPolicy(t identity.Thresholds) []byte {
	text := starter
	for name, band := range map[string]identity.Band{
		"max_risk_auto": t.MaxRiskAuto, "require_approval_above": t.RequireApprovalAbove, "deny_above": t.DenyAbove,
	} {
		text = regexp.MustCompile(`(?m)^`+name+`: \w+`).ReplaceAll(text, []byte(name+": "+band.String()))
	}
	return text
}

// retire gives the moves that take a log, and all that is numbered by its entries, out of a new log's way.
func retire(dir home.Dir) (moves []home.Move) {
	to := filepath.Join(retiredDir, time.Now().UTC().Format("2006-01-02T150405.000"))
	for _, name := range []string{payload.Dir, erasureFile, callsFile, audit.MarkFile, audit.AppointmentFile, home.LogDir} {
		if home.Exists(dir.Path(name)) {
			moves = append(moves, home.Move{From: name, To: filepath.Join(to, name)})
		}
	}
	return moves
}
