package report

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/governance"
)

func (p *page) spendSection() {
	remark := dollars(p.spent-p.ungranted) + " under grants, and " + dollars(p.ungranted) + " outside any."
	if p.transactions > 0 {
		remark += " Those leave out " + plural(p.transactions, "EVM transaction") + ", since chit knows no prices."
	}
	p.section("spend", "Spend against each grant", remark)
	list(p, &p.grants, "No grant was put in force.", func(g *grant) {
		p.place(g.place)
		p.printf(`<td class="m">%s<small>%s</small><td class="n">%s`, g.scope, g.id, g.calls)
		if g.terms != nil {
			p.assets(g)
		} else {
			p.money(g)
		}
		until := "in force until "
		if g.expires < p.last {
			until = "expired "
		}
		p.printf(`<td>%s`, cmp.Or(g.ended, until+formatTime(g.expires)))
	}, "Scope and id", ">Calls", ">Spent", "Limit", "At the log’s end")
	p.printf(`</section>`)
}

func (p *page) money(g *grant) {
	p.printf(`<td class="n">%s<td>`, dollars(g.spent))
	if g.ceiling != nil && g.ceiling.Lifetime != nil {
		p.meter(float64(g.spent), float64(*g.ceiling.Lifetime), dollars(*g.ceiling.Lifetime))
	}
	p.printf(`<small>%s</small>`, limits(g.ceiling))
}

func (p *page) assets(g *grant) {
	const shown = 8
	approximate := func(a evm.Amount) float64 {
		n, _ := strconv.ParseFloat(a.String(), 64) // it is decimal
		return n
	}
	p.printf(`<td class="n">on chain %s<td>`, g.terms.ChainID)
	assets := slices.Sorted(maps.Keys(g.terms.Caps))
	for _, asset := range assets[max(len(assets)-shown, 0):] {
		spent, limit := g.assets[asset], g.terms.Caps[asset]
		p.meter(approximate(spent), approximate(limit), limit.String())
		p.printf(`<small>%s: %s reserved or spent</small>`, asset, spent)
	}
	if len(assets) > shown {
		p.printf(`<small>and %d more tokens</small>`, len(assets)-shown)
	}
}

func (p *page) meter(spent, limit float64, name string) {
	share := min(100*spent/max(limit, 1), 100)
	p.printf(`<svg class="meter" viewBox="0 0 100 6" preserveAspectRatio="none" aria-hidden="true">`+
		`<rect width="100" height="6"/><rect width="%.1f" height="6"/></svg>`, share)
	p.printf(`%d%% of %s`, int(share), name)
}

// limits describes those of a ceiling that apply within its window.
func limits(c *governance.Ceiling) string {
	if c == nil {
		return "no ceiling in dollars"
	}
	var parts []string
	if c.Cumulative != nil {
		parts = append(parts, dollars(*c.Cumulative))
	}
	if c.PerCounterparty != nil {
		parts = append(parts, dollars(*c.PerCounterparty)+" to one payee")
	}
	if c.MaxCount != nil {
		parts = append(parts, plural(*c.MaxCount, "payment"))
	}
	if c.Window == nil || parts == nil {
		return ""
	}
	return strings.Join(parts, ", ") + " in any " + formatDuration(*c.Window)
}
