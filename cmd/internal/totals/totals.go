// Package totals puts what a replay counted into words, for the command line and the web page alike.
package totals

import (
	"fmt"
	"maps"
	"slices"

	"github.com/chit/chit"
	"github.com/chit/chit/audit"
	"github.com/chit/chit/internal/money"
	"github.com/chit/chit/internal/printable"
)

// Add adds the totals to a result's facts and details. Drafted says that a draft policy was compared.
func Add(r *chit.Result, t *audit.Totals, drafted bool) {
	if r.Details == nil {
		r.Details = map[string]any{}
	}
	r.Details["totals"] = t
	fact := func(label, format string, args ...any) {
		r.Facts = append(r.Facts, chit.Fact{Label: label, Text: fmt.Sprintf(format, args...)})
	}
	if t.Observing {
		r.Facts = slices.Insert(r.Facts, 0, chit.Fact{Label: "observing", Text: t.DescribeObserving()})
	}
	if t.Version1 > 0 {
		fact("version 1", "%s", t.DescribeVersion1())
	}
	for _, b := range t.Bands {
		if b.Allow+b.Ask+b.Deny > 0 {
			fact(b.Band.String(), "%d allowed, %d asked, %d denied", b.Allow, b.Ask, b.Deny)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(t.Spend)) {
		fact("spent", "%s under grant %s", money.Dollars(t.Spend[id]), id)
	}
	if t.ApprovedSpend > 0 {
		fact("spent", "%s outside any grant", money.Dollars(t.ApprovedSpend))
	}
	if t.Approvals+t.Unsigned > 0 {
		fact("approvals", "%d signed decisions, and %d unsigned ones at a host's prompt", t.Approvals, t.Unsigned)
	}
	if t.Erasures > 0 {
		fact("erasures", "%d certified", t.Erasures)
	}
	if r.Type == "audit-chain" { // Motebit records none of the rest
		return
	}
	if t.NoOutcome > 0 {
		fact("no outcome", "%s never reported back", printable.Count(t.NoOutcome, "allowed call"))
	}
	if drafted {
		fact("the draft", "would change %s", printable.Count(t.Changed, "decision"))
	}
	if t.Uncertain > 0 {
		fact("uncertain", "%d decisions rest on arguments or senders that were not opened, or not kept whole; "+
			"the owner opens them with `chit audit replay --payloads`", t.Uncertain)
	}
	for _, c := range t.Changes {
		caveat := ""
		if c.Uncertain {
			caveat = "; uncertain, since the log lacks the facts for that guard"
		}
		fact("", "entry %d, %s: %s would be %s (%s%s)", c.Index, c.Tool, c.Was, c.Would, c.Reason, caveat)
	}
}
