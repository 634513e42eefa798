package report

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/evm"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/receipt"
)

const (
	maxRows    = 5000   // a log of up to this many entries is listed whole
	maxNotable = 30_000 // entries that are not routine; more could never fit on a page
	maxListed  = 200    // in each of the smaller tables
)

// A sample keeps the first and the latest items of a series, and counts them all.
type sample[T any] struct {
	head, ring []T
	count      int
}

func (s *sample[T]) add(item T, half int) {
	s.count++
	switch {
	case len(s.head) < half:
		s.head = append(s.head, item)
	case len(s.ring) < half:
		s.ring = append(s.ring, item)
	default:
		s.ring[(s.count-1)%half] = item
	}
}

// ends gives up to n items from each end, in order.
func (s *sample[T]) ends(n int) []T {
	cut := 0
	if s.count > len(s.head)+len(s.ring) {
		cut = s.count % len(s.ring)
	}
	all := slices.Concat(s.head, s.ring[cut:], s.ring[:cut])
	if len(all) > 2*n {
		return slices.Delete(all, n, len(all)-n)
	}
	return all
}

// A place is where something stands in the log.
type place struct{ index, time int64 }

type grant struct {
	place
	id, scope string
	expires   int64
	ceiling   *governance.Ceiling
	spent     int64
	calls     int64
	ended     string
	// Terms are those of a grant for transactions, and assets what it has reserved, in base units.
	terms  *evm.Limits
	assets map[string]evm.Amount
}

type approval struct {
	place
	verdict, tool, band, by, reason string
	amount                          int64
}

type tally struct {
	approved, denied int64
	amount           int64 // of all that was approved
}

type change struct {
	place
	what, detail string
}

type keyChange struct {
	place
	role, id, how string
	key           identity.Key
}

type erasure struct {
	place
	level, reason, target string
	count                 int64
}

// A summary is what the entries that passed add up to.
type summary struct {
	entries      int64
	first, last  int64 // times
	current      *governance.Verified
	timeline     timeline
	bands        [identity.Money + 1]counts
	spent        int64 // in all
	ungranted    int64
	transactions int64 // allowed to be broadcast

	all, notable sample[row]
	grants       sample[*grant]
	live         map[string]*grant
	approvals    sample[approval]
	approvers    map[string]*tally
	changes      sample[change]
	keys         sample[keyChange]
	erasures     sample[erasure]
}

func newSummary() *summary {
	return &summary{live: map[string]*grant{}, approvers: map[string]*tally{}}
}

func (m *summary) add(r *audit.Entry, s *governance.State) {
	at := place{r.Index, r.Time()}
	m.entries++
	if r.Index == 0 {
		m.first = at.time
	}
	m.last = at.time
	entry := newRow(r)
	m.all.add(entry, maxRows/2)
	if !entry.routine {
		m.notable.add(entry, maxNotable/2)
	}
	switch r.Type {
	case governance.EventDecision:
		m.decision(at, r.Call, s)
	case governance.EventOutcome:
		if r.RanOnPrompt() {
			m.approval(approval{
				place: at, verdict: receipt.Approved, tool: clip(r.About().Tool),
				reason: fmt.Sprintf("entry %d ran; nobody signed for it", r.Outcome.Call),
			})
		}
	case governance.EventApproval:
		doc := canon.Value(r.Document).Doc()
		m.approval(approval{at, doc.Text("verdict"), clip(doc.Text("tool_name")), identity.Band(doc.Int("risk_level")).String(),
			clip(r.Approvers()[0]), clip(doc.Text("denied_reason")), r.Amount()})
	case governance.EventGovernance:
		m.policyChange(at, s.Governance)
		m.endGrants(at, s, "ended by new keys")
	case governance.EventRevocation:
		m.endGrants(at, s, "revoked")
	case governance.EventErasure:
		m.erasure(at, canon.Value(r.Document))
	case governance.EventToken:
	default:
		if g := r.Grant; g != nil {
			m.live[g.ID] = &grant{
				place: at, id: clip(g.ID), scope: clip(g.Scope), expires: g.ExpiresAt, ceiling: g.Ceiling, terms: s.EVMLimits(g.ID),
			}
			m.grants.add(m.live[g.ID], maxListed/2)
		} else {
			m.changes.add(change{at, entry.word, entry.rest}, maxListed/2)
		}
		m.endGrants(at, s, "ended by a clock reset")
	}
}

func (m *summary) decision(at place, c *governance.Call, s *governance.State) {
	m.bands[c.Risk].count(c.Decision)
	m.timeline.at(at.time).bands[c.Risk].count(c.Decision)
	if t := c.EVM; t != nil {
		// The state has the sums, with any reservation that was given back.
		if g := m.live[t.Grant]; g != nil && s.Grant(t.Grant) != nil {
			g.assets = s.EVM.UnderGrant(t.Grant)
		}
		if c.Decision == governance.Allow && t.Broadcast {
			m.transactions++
			if m.live[t.Grant] != nil {
				m.live[t.Grant].calls++
			}
		}
	}
	if c.Decision != governance.Allow || c.EVM != nil {
		return
	}
	m.spent = sum(m.spent, c.Amount)
	if g := m.live[c.Grant]; g != nil {
		g.calls, g.spent = g.calls+1, sum(g.spent, c.Amount)
	} else {
		m.ungranted = sum(m.ungranted, c.Amount)
	}
}

// sum stops at the largest amount, which enough approvals could pass.
func sum(total, amount int64) int64 { return total + min(max(amount, 0), 1<<63-1-total) }

// endGrants notes why the grants that are no longer in force ended.
func (m *summary) endGrants(at place, s *governance.State, why string) {
	if len(m.live) == s.GrantCount {
		return
	}
	for id, g := range m.live {
		if s.Ended(id) && g.expires >= at.time {
			g.ended = fmt.Sprintf("%s in entry %d", why, at.index)
		}
		if s.Ended(id) || g.expires < s.Swept {
			delete(m.live, id)
		}
	}
}

func (m *summary) approval(a approval) {
	m.approvals.add(a, maxListed/2)
	t := m.approvers[a.by]
	if t == nil {
		t = new(tally)
		m.approvers[a.by] = t
	}
	if a.verdict == receipt.Approved {
		t.approved, t.amount = t.approved+1, sum(t.amount, a.amount)
	} else {
		t.denied++
	}
}

func (m *summary) erasure(at place, certificate canon.Value) {
	e, _ := governance.ParseErasure(certificate) // the replay has parsed it
	gone := erasure{
		place: at, level: e.Sensitivity.String(), reason: clip(certificate.Doc().Text("reason")), target: clip(e.Target("")[1:]),
	}
	for _, entries := range e.Entries {
		gone.count += entries.Last - entries.First + 1
	}
	m.erasures.add(gone, maxListed/2)
}

func (m *summary) policyChange(at place, next *governance.Verified) {
	old := m.current
	m.current = next
	m.timeline.at(at.time).policy = next.Serial
	var owner, agent *identity.File
	detail := fmt.Sprintf("runs up to %s, refuses above %s; %d tool rules", next.MaxRiskAuto, next.DenyAbove, len(next.Tools))
	if old != nil {
		owner, agent, detail = old.Owner, old.Agent, differences(old, next)
	}
	m.changes.add(change{at, fmt.Sprintf("policy %d", next.Serial), clip(detail)}, maxListed/2)
	m.keyChanges(at, "owner", owner, next.Owner)
	m.keyChanges(at, "agent", agent, next.Agent)
}

// keyChanges lists the keys of an identity that the log had not seen.
func (m *summary) keyChanges(at place, role string, old, next *identity.File) {
	windows, known, first := next.Windows(), 0, "first key"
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
