package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/ui"
)

// A policyChange is one setting, tool or sender that a draft changes.
type policyChange struct {
	Key string      `json:"key"`
	Old canon.Value `json:"old,omitzero"`
	New canon.Value `json:"new,omitzero"`
}

// comparePolicies lists what sealing a draft would change. Senders that the draft has dropped are known only by pseudonym.
func comparePolicies(sealed, draft *governance.Policy, names *gate.Pseudonyms) ([]policyChange, error) {
	named := *sealed
	named.Senders = maps.Clone(sealed.Senders)
	for name := range draft.Senders {
		if names == nil {
			break
		}
		if role, ok := named.Senders[names.Sender(name)]; ok {
			delete(named.Senders, names.Sender(name))
			named.Senders[name] = role
		}
	}
	settings := map[string]*policyChange{}
	for i, p := range []*governance.Policy{&named, draft} {
		doc, err := canon.Marshal(p)
		if err != nil {
			return nil, err
		}
		flatten("", doc, 1, func(key string, value canon.Value) {
			if settings[key] == nil {
				settings[key] = &policyChange{Key: key}
			}
			*[]*canon.Value{&settings[key].Old, &settings[key].New}[i] = value
		})
	}
	var changes []policyChange
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if c := settings[key]; !slices.Equal(c.Old, c.New) {
			changes = append(changes, *c)
		}
	}
	return changes, nil
}

func flatten(prefix string, doc canon.Doc, depth int, visit func(key string, value canon.Value)) {
	for name, value := range doc.Members() {
		if key := prefix + name.Text(); value.Kind() == '{' && depth > 0 {
			flatten(key+".", value.Doc(), depth-1, visit)
		} else {
			visit(key, value)
		}
	}
}

func describeChanges(changes []policyChange) string {
	var text strings.Builder
	for _, c := range changes {
		if c.Old != nil {
			fmt.Fprintf(&text, "- %s: %s\n", ui.Safe(c.Key), ui.Safe(string(c.Old)))
		}
		if c.New != nil {
			fmt.Fprintf(&text, "+ %s: %s\n", ui.Safe(c.Key), ui.Safe(string(c.New)))
		}
	}
	return text.String()
}
