package governance

import (
	"bytes"
	"errors"
	"io/fs"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/internal/paged"
)

// savedVersion changes with the tables, since a state that lacked one would decide wrongly.
const savedVersion = 3

// A saved state is this as a line of JSON, and then the root of its tables.
type savedState struct {
	*State
	Version   int       `json:"version"`
	Documents Documents `json:"charter"`
}

// Save gives the whole state as bytes for [Restore]. Equal states give equal bytes.
func (s *State) Save() ([]byte, error) { return s.SavePages(nil) }

// SavePages gives the state as bytes for [State.Resume]. What grows with history goes apart in pages,
// which those bytes name by digest. Write gets each page that has changed, to keep under its name.
func (s *State) SavePages(write func(name string, page []byte)) ([]byte, error) {
	fields, err := json.Marshal(savedState{s, savedVersion, s.Governance.Documents}, paged.JSONOptions())
	if err != nil {
		return nil, err
	}
	root, err := s.tables.Save(write)
	return slices.Concat(fields, []byte("\n"), root), err
}

// Restore reads what Save wrote, verifying the signatures of its governance again.
func Restore(saved []byte) (*State, error) {
	s := NewState()
	if err := s.Resume(saved, nil, nil); err != nil {
		return nil, err
	}
	return s, s.Governance.readIdentities()
}

// Resume makes a new State the one that SavePages saved. The identity files, and each page, are read when first needed.
// If a page is then missing or changed, rebuild must give the saved state afresh, from the log.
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
	s.Governance, err = reload(r.Documents, slices.Clone(s.Guardians))
	return err
}

// ReadPages reads all that a resumed state has left unread, so that it no longer depends on its pages.
func (s *State) ReadPages() error {
	if err := s.Governance.readIdentities(); err != nil {
		return err
	}
	return s.tables.ReadAll()
}

// Paged reports whether the state has yet to read some page.
func (s *State) Paged() bool { return s.tables.HasUnread() }

// Err says why a resumed state could not read a page. It then denies everything, and takes no entry.
func (s *State) Err() error { return s.tables.Err() }
