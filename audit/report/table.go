package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/reasons"
	"github.com/chit/chit/receipt"
)

// A row is one entry in the table. A decision is put into words only if it is shown.
type row struct {
	index, time    int64
	id, word, rest string
	call           *governance.Call
	approvers      []string
	routine        bool // allowed automatically, or completed
	unverified     bool
}

func newRow(r *audit.Entry) row {
	entry := row{index: r.Index, time: r.Time(), id: clip(r.ID), call: r.Call, approvers: r.Approvers()}
	if r.Call != nil {
		entry.routine = r.Call.Reason == reasons.Automatic
		return entry
	}
	word, rest := r.Describe()
	entry.word, entry.rest = clip(word), clip(rest)
	entry.routine = r.Outcome != nil && !r.Outcome.Prompted && word == receipt.Completed
	return entry
}

// rawRow shows what a line claims, though nothing vouches for it.
func rawRow(index int64, line []byte) row {
	entry := row{index: index, word: "unreadable", rest: clip(string(line)), unverified: true}
	doc, err := canon.Parse(line)
	if err != nil {
		return entry
	}
	entry.time = doc.Int("timestamp")
	entry.id = clip(doc.Text("entry_id"))
	entry.word = clip(cmp.Or(doc.Text("event_type"), entry.word))
	entry.rest = clip(string(doc.Get("data")))
	call := new(governance.Call)
	if doc.Get("data").Decode(call) == nil && call.Decision != "" {
		entry.call = call
	} else if r, err := audit.ParseEntry(line, index); err == nil {
		entry = newRow(r)
	}
	entry.routine, entry.unverified = false, true
	return entry
}

// rows picks the entries to list, and says whether they are all of them.
func (p *page) rows() (rows []row, whole bool) {
	whole = p.all.count <= maxRows && p.notables == maxNotable
	if whole {
		return append(p.all.ends(maxRows), p.excerpt...), true
	}
	rows = slices.Concat(p.all.ends(p.routineEnds()), p.notable.ends(p.notables), p.excerpt)
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(a.index, b.index) })
	return slices.CompactFunc(rows, func(a, b row) bool { return a.index == b.index }), false
}

// routineEnds is how many entries are listed from each end of a log that is not listed whole.
func (p *page) routineEnds() int {
	if p.notables == maxNotable {
		return maxRows / 10
	}
	return max(maxListed/10/p.share, 1)
}

func (p *page) table(rows []row, whole bool) {
	p.section("entries", "Entries", "")
	if !whole {
		p.printf(`<p class="aside" id="summarised"><b>Summarised.</b> This table lists %s of %s entries: the first, the latest, and `,
			int64(len(rows)-len(p.excerpt)), p.entries)
		if shown := len(p.notable.ends(p.notables)); shown == p.notable.count {
			p.printf(`every one that was not routine. `)
		} else {
			p.printf(`the first and latest %s of the %s that were not routine, which is all that a page can hold. `,
				int64(shown), int64(p.notable.count))
		}
		p.printf(`The figures above count them all. <code>chit-verify show</code> lists any of them.</p>`)
	}
	p.printf(`<div class="tools" hidden><input id="search" type="search" placeholder="Search by tool, reason, approver, id, ` +
		`grant or entry" aria-label="Search the entries">`)
	p.printf(`<label><input id="notable" type="checkbox"> Hide routine</label><output id="count"></output></div>`)
	p.printf(`<div class="scroll" tabindex="0"><table id="log">`)
	p.head(">Entry", "Time (UTC)", "Event", "Band", "Tool", "Detail", "Request id")
	broken, isBroken := p.broken()
	for _, r := range rows {
		p.row(r, isBroken && r.index == broken)
	}
	p.printf(`</tbody></table></div><p class="aside print">Routine entries, allowed automatically or completed, ` +
		`are left out of print.</p></section>`)
}

func (p *page) row(r row, bad bool) {
	class, band, tool := "", "", ""
	switch {
	case bad:
		class = "bad"
	case r.unverified:
		class = "unverified"
	case r.routine:
		class = "routine"
	}
	if c := r.call; c != nil {
		r.word = string(c.Decision)
		band = c.Risk.String()
		tool = c.Tool
		r.rest = callDetail(c, r.approvers)
	}
	if r.id == strconv.FormatInt(r.index, 10) { // the request had none
		r.id = ""
	}
	p.printf(`<tr id="e%d" class="%s"><td class="n">%d<td class="t">%s<td>`, int(r.index), class, int(r.index), formatTime(r.time))
	p.word(r.word)
	p.printf(`<td class="k">%s<td class="m">%s<td>`, band, tool)
	if bad {
		p.printf(`<b class="flag">First bad entry</b> `)
	} else if r.unverified {
		p.printf(`<i>not verified:</i> `)
	}
	p.printf(`%s<td class="m">%s`, r.rest, r.id)
}

func callDetail(c *governance.Call, approvers []string) string {
	parts := []string{strings.ReplaceAll(string(c.Reason), "_", " ")}
	add := func(label, text string) {
		if text != "" {
			parts = append(parts, label+text)
		}
	}
	if c.Amount > 0 {
		add("", dollars(c.Amount))
	}
	add("by ", strings.Join(approvers, " and "))
	add("rule ", cmp.Or(c.Unmet, c.Cases))
	add("command rule ", c.Command)
	if t := c.EVM; t != nil {
		add("", fmt.Sprintf("%s on chain %d, value %s, amount %s", t.Action, t.ChainID, t.Value, t.Amount))
	}
	add("approval ", c.Approval)
	add("grant ", c.Grant)
	add("path ", c.Path)
	add("host ", c.Host)
	if c.Sender != policy.LocalSender {
		add("sender ", c.Sender)
	}
	if c.Sensitivity > identity.NotSensitive {
		add("", c.Sensitivity.String())
	}
	return strings.Join(parts, " · ")
}
