package governance

import (
	"bytes"
	"errors"
	"io/fs"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/errgroup"

	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/paged"
)

// savedVersion changes with the tables, since a state that lacked one would decide wrongly.
const savedVersion = 3

// A saved state is this as a line of JSON, and then the root of its tables.
type savedState struct {
	*State
	Version   int       `json:"version"`
	Documents Documents `json:"charter"`
	// Owner and Agent spare checking each rotation in the identity files again.
	Owner jsontext.Value `json:"owner"`
	Agent jsontext.Value `json:"agent"`
}

// Save gives the whole state as bytes for [Restore]. Equal states give equal bytes.
func (s *State) Save() ([]byte, error) { return s.SavePages(nil) }

// SavePages gives the state as bytes for [State.Resume]. What grows with history goes apart in pages,
// which those bytes name by digest. Write gets each page that has changed, to keep under its name.
func (s *State) SavePages(write func(name string, page []byte)) ([]byte, error) {
	gov := s.Governance
	owner, ownerErr := gov.Owner.Save()
	agent, agentErr := gov.Agent.Save()
	if err := errors.Join(ownerErr, agentErr); err != nil {
		return nil, err
	}
	fields, err := json.Marshal(savedState{s, savedVersion, gov.Documents, owner, agent}, paged.JSONOptions())
	if err != nil {
		return nil, err
	}
	root, err := s.tables.Save(write)
	return slices.Concat(fields, []byte("\n"), root), err
}

// Restore reads what Save wrote, verifying the signatures of its governance again.
func Restore(saved []byte) (*State, error) {
	s := NewState()
	return s, s.Resume(saved, nil, nil)
}

// Resume makes a new State the one that SavePages saved. A page is read when it is first needed.
// If one is then missing or changed, rebuild must give the saved state afresh, from the log.
func (s *State) Resume(saved []byte, pages fs.FS, rebuild func() (*State, error)) error {
	fields, root, _ := bytes.Cut(saved, []byte("\n"))
	r := savedState{State: s}
	if err := json.Unmarshal(fields, &r, paged.JSONOptions()); err != nil {
		return err
	}
	if r.Version != savedVersion {
		return errors.New("the state was saved in another version of its format")
	}
	tables, err := paged.Open(root, pages, func() (*paged.Store, error) {
		whole, err := rebuild()
		if err != nil {
			return nil, err
		}
		return whole.tables, nil
	})
	if err != nil {
		return err
	}
	s.useTables(tables)
	s.setLostAt(s.LostAt)
	gov := &Verified{Documents: r.Documents, Owner: new(identity.File), Agent: new(identity.File)}
	// Every run of a hook comes here, and the two halves take about as long as each other.
	var identities errgroup.Group
	identities.Go(func() error {
		return errors.Join(gov.Owner.Restore([]byte(r.Documents.Owner), r.Owner), gov.Agent.Restore([]byte(r.Documents.Agent), r.Agent))
	})
	gov.SealedPolicy, err = parseSigned(gov.Documents.Policy, readPolicy)
	if err := errors.Join(identities.Wait(), err); err != nil {
		return err
	}
	s.Governance = gov
	return gov.checkAgreement()
}

// ReadPages reads all that a resumed state has left unread, so that it no longer depends on its pages.
func (s *State) ReadPages() error { return s.tables.ReadAll() }

// Paged reports whether the state has yet to read some page.
func (s *State) Paged() bool { return s.tables.HasUnread() }

// Err says why a resumed state could not read a page. It then denies everything, and takes no entry.
func (s *State) Err() error { return s.tables.Err() }
