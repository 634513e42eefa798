package gate

import (
	"errors"
	"fmt"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/homedir"
)

// Erasable lists, in order, the entries that an erasure of some entries or of a
// session takes: the other entries of the same call (its asking, its allowing
// and its outcome) go with each. It reads the whole log, and tells progress, unless
// that is nil, how many more entries it has read. An invalid log gives audit.ErrInvalid.
func (v *View) Erasable(entries []int64, session string, progress func(entries int)) ([]int64, error) {
	folder := v.config.dir.Path(homedir.LogDir)
	calls, err := argsHashes(audit.Folder(folder), entries)
	if err != nil {
		return nil, err
	}
	pseudonym := v.Pseudonyms.Session(session)
	var found []int64
	visit := func(e *audit.Entry, _ *governance.State) {
		if _, hasPayload := e.Sensitivity(); !hasPayload {
			return
		}
		about := e.About()
		if calls[about.ArgsHash] || session != "" && about.Session == pseudonym {
			found = append(found, e.Index)
		}
	}
	_, err = audit.Read(audit.Folder(folder), audit.ReadOptions{Visit: visit, Progress: progress})
	switch {
	case errors.Is(err, audit.ErrInvalid):
		return nil, fmt.Errorf("the log in %s is invalid, so rely on none of it: %w", folder, err)
	case err != nil:
		return nil, fmt.Errorf("%s: %w", folder, err)
	case len(found) == 0:
		return nil, fmt.Errorf("the log has no call in session %q; names must match exactly", session)
	}
	return found, nil
}

// argsHashes gives the hash of each entry's arguments, which all the entries of one call share.
func argsHashes(from audit.Source, entries []int64) (map[string]bool, error) {
	log, err := audit.NewProver(from)
	if err != nil {
		return nil, err
	}
	hashes := map[string]bool{}
	for _, index := range entries {
		line, err := log.Line(index)
		if err != nil {
			return nil, err
		}
		e, err := audit.ParseEntry(line, index)
		if err != nil {
			return nil, fmt.Errorf("entry %d: %w", index, err)
		}
		if _, hasPayload := e.Sensitivity(); !hasPayload {
			return nil, fmt.Errorf("entry %d is of type %s, which has no payload; only decisions and outcomes do", index, e.Type)
		}
		hashes[e.About().ArgsHash] = true
	}
	return hashes, nil
}
