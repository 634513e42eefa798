package policy

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/chit/chit/internal/canon"
)

// A Change is one setting, tool or sender that a draft changes.
type Change struct {
	Key string          `json:"key"`          // such as deny_above or tools.Read
	Old json.RawMessage `json:"old,omitzero"` // nil if the draft adds it
	New json.RawMessage `json:"new,omitzero"` // nil if the draft drops it
}

// Diff lists, in order of key, what sealing a draft would change. A sealed
// policy holds its senders by pseudonym: the function, which may be nil, gives
// the pseudonym of a name. A sender that the draft drops is known only by that.
func Diff(sealed, draft *Policy, pseudonym func(sender string) string) ([]Change, error) {
	named := *sealed
	if pseudonym != nil {
		names := map[string]string{}
		for name := range draft.Senders {
			names[pseudonym(name)] = name
		}
		named = sealed.RenameSenders(func(sender string) string { return cmp.Or(names[sender], sender) })
	}
	before, err := named.settings()
	if err != nil {
		return nil, err
	}
	after, err := draft.settings()
	if err != nil {
		return nil, err
	}
	either := maps.Clone(before)
	maps.Copy(either, after)
	var changes []Change
	for _, key := range slices.Sorted(maps.Keys(either)) {
		if !bytes.Equal(before[key], after[key]) {
			changes = append(changes, Change{Key: key, Old: before[key], New: after[key]})
		}
	}
	return changes, nil
}

// settings gives the policy's members as canonical JSON, with each object opened one level.
func (p *Policy) settings() (map[string]json.RawMessage, error) {
	doc, err := canon.Marshal(p)
	if err != nil {
		return nil, err
	}
	settings := map[string]json.RawMessage{}
	for name, value := range doc.Members() {
		if value.Kind() != '{' {
			settings[name.Text()] = json.RawMessage(value)
		}
		for innerName, inner := range value.Doc().Members() {
			settings[name.Text()+"."+innerName.Text()] = json.RawMessage(inner)
		}
	}
	return settings, nil
}
