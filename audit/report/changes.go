package report

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
)

func (m *summary) policyChange(at place, next *governance.Verified) {
	old := m.current
	m.current = next
	m.timeline.at(at.time).policy = next.Serial
	var owner, agent *identity.File
	detail := fmt.Sprintf("runs up to %s, refuses above %s; %d tool rules", next.MaxRiskAuto, next.DenyAbove, len(next.Tools))
	if old != nil {
		owner = old.Owner
		agent = old.Agent
		detail = differences(old, next)
	}
	m.changes.add(change{at, fmt.Sprintf("policy %d", next.Serial), clip(detail)}, maxListed/2)
	m.keyChanges(at, "owner", owner, next.Owner)
	m.keyChanges(at, "agent", agent, next.Agent)
}

// keyChanges lists the keys of an identity that the log had not seen.
func (m *summary) keyChanges(at place, role string, old, next *identity.File) {
	windows := next.Windows()
	known := 0
	first := "first key"
	if old != nil && old.ID == next.ID {
		known = min(len(old.Windows()), len(windows))
		if old.Key() != next.Key() && windows[known-1].Key != old.Key() { // an agent put back from another copy
			known = len(windows) - 1
		}
	} else if old != nil {
		first = "first key of a new agent"
	}
	for i := known; i < len(windows); i++ {
		how := first
		if i > 0 {
			how = "rotated: signed by the key before it"
			if next.Succession[i-1].Recovery {
				how = "recovered: signed by a guardian"
			}
			if reason := next.Succession[i-1].Reason; reason != nil {
				how += " (" + *reason + ")"
			}
		}
		if i < len(windows)-1 {
			how += "; already retired by then"
		}
		m.keys.add(keyChange{at, role, clip(next.ID), clip(how), windows[i].Key}, maxListed/2)
	}
}

// differences says what a new policy changes.
func differences(old, next *governance.Verified) string {
	var parts []string
	before, _ := canon.Marshal(&old.Policy) // both were read from JSON
	after, _ := canon.Marshal(&next.Policy)
	names := map[string]bool{}
	for _, doc := range []canon.Doc{before, after} {
		for name := range doc.Members() {
			names[name.Text()] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		switch was, is := before.Get(name), after.Get(name); {
		case name == "tools" || bytes.Equal(was, is):
		case was.Kind() == '"' && is.Kind() == '"':
			parts = append(parts, fmt.Sprintf("%s %s → %s", name, was.Text(), is.Text()))
		default:
			parts = append(parts, name+" changed")
		}
	}
	parts = append(parts, toolDifferences(old.Tools, next.Tools)...)
	if old.OwnerKey != next.OwnerKey || old.AgentKey != next.AgentKey {
		parts = append(parts, "new keys, which end all grants and approvals")
	}
	if parts == nil {
		return "no rule changed"
	}
	return strings.Join(parts, "; ")
}

func sameRule(a, b *policy.Rule) bool {
	one, _ := canon.Marshal(a) // both were read from a log
	other, _ := canon.Marshal(b)
	return bytes.Equal(one.Value(), other.Value())
}

func toolDifferences(old, next map[string]*policy.Rule) (parts []string) {
	var added, changed, removed []string
	for _, name := range slices.Sorted(maps.Keys(next)) {
		switch was, is := old[name], next[name]; {
		case was == nil:
			added = append(added, name)
		case was.Risk != is.Risk:
			changed = append(changed, fmt.Sprintf("%s (%s → %s)", name, was.Risk, is.Risk))
		case !sameRule(was, is):
			changed = append(changed, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(old)) {
		if next[name] == nil {
			removed = append(removed, name)
		}
	}
	for i, names := range [][]string{changed, removed, added} {
		const shown = 6
		if len(names) > shown {
			names = append(names[:shown], fmt.Sprintf("%d more", len(names)-shown))
		}
		if names != nil {
			parts = append(parts, [...]string{"changes ", "removes ", "adds "}[i]+strings.Join(names, ", "))
		}
	}
	return parts
}
