package main

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/cmd/internal/witness"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
)

// verifyLog checks a gate's log by itself, and gives its origin and the keys that its agent has had.
func verifyLog(path string, progress func(int)) (summary *audit.Summary, origin string, keys []identity.Key, err error) {
	visit := func(_ *audit.Entry, s *governance.State) {
		origin = s.Governance.Log
		if len(keys) == 0 || keys[len(keys)-1] != s.Governance.AgentKey {
			keys = append(keys, s.Governance.AgentKey)
		}
	}
	summary, err = audit.Read(audit.Folder(path), audit.ReadOptions{Visit: visit, Progress: progress})
	if err != nil && !errors.Is(err, audit.ErrInvalid) {
		return nil, "", nil, err
	}
	return summary, origin, keys, nil
}

// compare checks a gate's log against everything that was published under its origin.
func (l *fleetLog) compare(path string, progress func(int)) error {
	result, origin, keys, err := verifyLog(path, progress)
	if err != nil || !l.whole {
		return err
	}
	h := l.gate(cmp.Or(origin, path))
	h.logs = append(h.logs, path)
	for _, p := range result.Unproven {
		h.unproven(p.Code, "%s: %s", path, p)
	}
	if len(result.Errors) > 0 {
		h.fail(result.Errors[0].Code, "%s does not verify: %s", path, result.Errors[0])
		return nil
	}
	log, err := witness.OpenLog(path, keys)
	if errors.Is(err, fs.ErrNotExist) {
		h.fail("checkpoint_missing", "%s has lost its checkpoint, so it cannot be compared", path)
		return nil
	} else if err != nil {
		return err
	}
	h.logSize = log.N
	if len(h.claims) == 0 {
		h.unproven("never_published", "%s has no checkpoint in this fleet log", path)
	}
	for _, c := range h.claims {
		err := log.Extends(c.Tree)
		if _, conflict := errors.AsType[witness.Conflict](err); err != nil && !conflict {
			return err
		}
		switch {
		case err == nil:
		case !slices.Contains(keys, identity.Key(h.keys[c.key].Public)):
			h.unproven("unknown_key", "fleet entry %d does not fit %s, and is signed by a key that the log does not name: "+
				"either the log was cut before a rotation, or that key is not the gate's", c.index, path)
		case c.N > log.N:
			h.fail("rolled_back", "the gate published %d entries (fleet entry %d) and %s has %d: it was rolled back, "+
				"or this is an old copy", c.N, c.index, path, log.N)
			return nil
		default:
			h.fail("forked", "the first %d entries of %s are not the ones that the gate published (fleet entry %d)", c.N, path, c.index)
			return nil
		}
	}
	return nil
}
