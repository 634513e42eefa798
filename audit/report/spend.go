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

func (p *page) spending() {
	remark := dollars(p.spent-p.ungranted) + " under grants, and " + dollars(p.ungranted) + " outside any."
	if p.transactions > 0 {
		remark += " Those leave out " + plural(p.transactions, "EVM transaction") + ", since chit knows no prices."
	}
	p.section("spend", "Spend against each grant", remark)
	list(p, &p.grants, "No grant was put in force.", func(g *grant) {
		p.place(g.place)
		p.f(`<td class="m">%s<small>%s</small><td class="n">%s`, g.scope, g.id, g.calls)
		if g.terms != nil {
			p.assets(g)
		} else {
			p.money(g)
		}
		until := "in force until "
		if g.expires < p.last {
			until = "expired "
		}
		p.f(`<td>%s`, cmp.Or(g.ended, until+stamp(g.expires)))
	}, "Scope and id", ">Calls", ">Spent", "Limit", "At the log’s end")
	p.f(`</section>`)
}

func (p *page) money(g *grant) {
	if p.f(`<td class="n">%s<td>`, dollars(g.spent)); g.ceiling != nil && g.ceiling.Lifetime != nil {
		p.meter(float64(g.spent), float64(*g.ceiling.Lifetime), dollars(*g.ceiling.Lifetime))
	}
	p.f(`<small>%s</small>`, limits(g.ceiling))
}

func (p *page) assets(g *grant) {
	const shown = 8
	approximate := func(a evm.Amount) float64 {
		n, _ := strconv.ParseFloat(a.String(), 64) // it is decimal
		return n
	}
	p.f(`<td class="n">on chain %s<td>`, g.terms.ChainID)
	assets := slices.Sorted(maps.Keys(g.terms.Caps))
	for _, asset := range assets[max(len(assets)-shown, 0):] {
		spent, limit := g.assets[asset], g.terms.Caps[asset]
		p.meter(approximate(spent), approximate(limit), limit.String())
		p.f(`<small>%s: %s reserved or spent</small>`, asset, spent)
	}
	if len(assets) > shown {
		p.f(`<small>and %d more tokens</small>`, len(assets)-shown)
	}
}

func (p *page) meter(spent, limit float64, name string) {
	share := min(100*spent/max(limit, 1), 100)
	p.f(`<svg class="meter" viewBox="0 0 100 6" preserveAspectRatio="none" aria-hidden="true"><rect width="100" height="6"/><rect width="%.1f" height="6"/></svg>`, share)
	p.f(`%d%% of %s`, int(share), name)
}

// limits spells those of a ceiling that apply within its window.
func limits(c *governance.Ceiling) string {
	if c == nil {
		return "no ceiling in dollars"
	}
	var said []string
	if c.Cumulative != nil {
		said = append(said, dollars(*c.Cumulative))
	}
	if c.PerCounterparty != nil {
		said = append(said, dollars(*c.PerCounterparty)+" to one payee")
	}
	if c.MaxCount != nil {
		said = append(said, plural(*c.MaxCount, "payment"))
	}
	if c.Window == nil || said == nil {
		return ""
	}
	return strings.Join(said, ", ") + " in any " + span(*c.Window)
}
