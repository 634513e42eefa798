package report

import (
	"fmt"
	"slices"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/evm"
	"github.com/chit/chit/governance"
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
	last         int64 // the time of the last entry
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
