package policy

import (
	"maps"
	"slices"
)

// NewKeys lists the keys in use that chit/policy@1 does not have.
func (p *Policy) NewKeys() []string {
	used := map[string]bool{"mode": p.Mode != "", "presets": p.Presets != nil, "commands": p.Commands != nil, "files": p.Files != nil}
	used["readers"] = p.Readers != nil
	used["passkeys"] = p.Quorum != nil && (p.Quorum.Passkeys != nil || p.Quorum.Console != nil)
	for _, r := range p.Tools {
		if r == nil {
			continue
		}
		for _, key := range [...]struct {
			name string
			set  bool
		}{
			{"shell", r.Shell != ""}, {"require", r.Require != nil}, {"only", r.Only != nil}, {"cases", r.Cases != nil},
			{"unit", r.Unit != ""}, {"subject", r.Subject != ""}, {"limits", r.Limits != nil}, {"senders", r.Senders != nil},
			{"rate", r.Rate != nil}, {"files", r.Files != nil}, {"never_lowered", r.NeverLowered},
		} {
			if key.set {
				used[key.name] = true
			}
		}
	}
	maps.DeleteFunc(used, func(_ string, set bool) bool { return !set })
	return slices.Sorted(maps.Keys(used))
}
