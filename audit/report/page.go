package report

import (
	_ "embed" // for the style and the script
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chit/chit"
)

var (
	//go:embed style.css
	style string
	//go:embed search.js
	script string
)

func (p *page) write() {
	rows, whole := p.rows()
	p.listed = map[int64]bool{}
	for _, r := range rows {
		p.listed[r.index] = true
	}
	// A browser hashes them with LF, whatever a checkout did to the files.
	css := strings.ReplaceAll(style, "\r\n", "\n")
	js := strings.ReplaceAll(script, "\r\n", "\n")
	p.printf(`<!doctype html><html lang="en"><meta charset="utf-8">`)
	p.printf(`<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; base-uri 'none'; `+
		`form-action 'none'; style-src %s; script-src %s">`, cspHash(css), cspHash(js))
	p.printf(`<meta name="viewport" content="width=device-width, initial-scale=1">` +
		`<meta name="generator" content="chit/report@1"><link rel="icon" href="data:,">`)
	p.printf(`<title>%s: audit report on %s</title><style>`, p.Result.Status, p.Result.Source)
	p.out.WriteString(css)
	p.printf(`</style><main><header class="top"><p><b>chit</b> Audit report</p><p>Checked %s UTC</p></header>`,
		formatTime(p.Checked.UnixMilli()))
	if t := p.totals; t != nil && t.Observing {
		p.printf(`<section id="observing" class="card unproven"><h2>For a time, the gate only watched</h2><p>%s.</p></section>`,
			sentence(t.DescribeObserving()))
	}
	p.verdict()
	if p.entries > 0 {
		p.figures()
		p.chart()
		p.spendSection()
		p.approvalsSection()
		p.governanceSections()
	} else if !p.isLog() && p.totals != nil && p.Result.Valid {
		p.totalsOnly()
	}
	if len(rows) > 0 {
		p.table(rows, whole)
	}
	p.printf(`<footer>Written by %s. This page is not signed: it is a reading of the evidence, `+
		`and anyone who holds that can repeat it with <code>chit-verify report</code>.</footer></main><script>`, p.Program)
	p.out.WriteString(js)
	p.printf("</script></html>\n")
}

// The signs of the three verdicts, as SVG paths.
const (
	tick    = "M11 21l6 6 12-13"
	warning = "M20 10v13M20 29v1"
	cross   = "M13 13l14 14M27 13L13 27"
)

func (p *page) verdict() {
	r := &p.Result
	title, sign, meaning := "Invalid", cross, "A check failed. Do not rely on this evidence."
	broken, isBroken := p.broken()
	switch {
	case r.Status == chit.Verified && p.isLog():
		title, sign = "Verified", tick
		meaning = fmt.Sprintf("All %s entries are intact and signed, "+
			"and each decision is what the owner’s policy required of its recorded facts.", withCommas(p.entries))
	case r.Status == chit.Verified:
		title, sign, meaning = "Verified", tick, "The entries link up to the head that was given, "+
			"and no decision contradicts the thresholds."
	case r.Status == chit.Unproven:
		title, sign, meaning = "Unproven", warning, "The entries are intact, but something essential is not established."
	case isBroken:
		meaning = fmt.Sprintf("The log fails at entry %d. Do not rely on it from there on.", broken)
	}
	p.printf(`<section id="verdict" class="card %s"><div class="verdict"><svg viewBox="0 0 40 40" aria-hidden="true">`+
		`<circle cx="20" cy="20" r="20"/><path d="%s"/></svg>`, r.Status, sign)
	p.printf(`<div><h1>%s</h1><p>%s</p></div>`, title, meaning)
	if isBroken {
		p.printf(`<a class="button" id="first-bad" href="#e%d">Go to entry %d</a>`, int(broken), int(broken))
	}
	p.printf(`</div><div class="halves"><div>`)
	if len(r.Errors) > 0 {
		p.printf(`<h2>What failed</h2><ul>`)
		p.items(r.Errors)
		p.printf(`</ul>`)
	}
	p.printf(`<h2>Not established</h2><ul id="unknown">`)
	p.items(r.Unproven)
	if r.Valid {
		for _, text := range r.Unchecked {
			p.printf(`<li>%s.`, sentence(text))
		}
		if t := p.totals; t != nil && t.Version1 > 0 {
			p.printf(`<li>That today’s guards held throughout: %s.`, t.DescribeVersion1())
		}
		if !p.OwnerKnown && p.isLog() {
			p.printf(`<li>That this is the owner you mean: anyone can make a key and a log (--signer, --identity).`)
		}
	} else {
		p.printf(`<li>Who the owner is, or that this is the whole log. Everything below is what the log claims, `+
			`counted over the %s entries that passed.`, p.entries)
	}
	p.printf(`</ul></div><div><h2>What was checked</h2><dl><dt>source<dd>%s (%s)`, r.Source, r.Type)
	if r.Valid {
		for _, fact := range r.Facts {
			p.printf(`<dt>%s<dd>%s`, fact.Label, fact.Text)
		}
	} else if c := p.current; c != nil {
		p.printf(`<dt>its owner<dd>%s, it claims<dt>its agent<dd>%s<dt>its name<dd>%s`, c.OwnerID, c.AgentID, c.Log)
	}
	for _, given := range p.Trusted {
		p.printf(`<dt>held to<dd>%s`, given)
	}
	p.printf(`</dl></div></div></section>`)
}

// sentence raises the first letter of one of our own notes.
func sentence(text string) string {
	return strings.ToUpper(text[:min(len(text), 1)]) + text[min(len(text), 1):]
}

func (p *page) items(problems []chit.Problem) {
	for _, problem := range problems {
		p.printf(`<li><b>%s.</b>`, problem.String())
		if problem.Hint != "" {
			p.printf(` %s.`, sentence(problem.Hint))
		}
	}
}

func (p *page) figures() {
	var all counts
	for _, c := range p.bands {
		all.add(c)
	}
	p.printf(`<dl class="figures card">`)
	p.printf(`<div><dt>Entries<dd id="total">%s</div>`, p.entries)
	p.printf(`<div><dt>Allowed<dd id="allowed">%s</div><div><dt>Asked<dd id="asked">%s</div><div><dt>Denied<dd id="denied">%s</div>`,
		all[0], all[1], all[2])
	p.printf(`<div><dt>Spent<dd id="spent">%s</div>`, dollars(p.spent))
	if p.Result.Valid && p.totals != nil {
		p.printf(`<div><dt>Allowed, no outcome<dd>%s</div>`, int64(p.totals.NoOutcome))
	}
	p.printf(`</dl>`)
}

func (p *page) totalsOnly() {
	p.section("timeline", "Decisions by risk band", "A Motebit chain gives only totals.")
	p.printf(`<div class="scroll"><table>`)
	p.head("Band", ">Allowed", ">Asked", ">Denied")
	for _, b := range p.totals.Bands {
		p.printf(`<tr><td class="k">%s<td class="n">%s<td class="n">%s<td class="n">%s`,
			b.Band, int64(b.Allow), int64(b.Ask), int64(b.Deny))
	}
	p.printf(`</tbody></table></div></section>`)
}

func approver(name string) string {
	switch name {
	case "":
		return "a host’s prompt, unsigned"
	case "owner":
		return "the owner"
	}
	return name
}

func (p *page) approvalsSection() {
	p.section("approvals", "Approvals", "Each is for one exact call, once.")
	if ids := slices.Sorted(maps.Keys(p.approvers)); len(ids) > 0 {
		p.printf(`<ul class="people">`)
		for _, id := range ids[:min(len(ids), maxListed/p.share)] {
			t := p.approvers[id]
			p.printf(`<li><b>%s</b> approved %s`, approver(id), t.approved)
			if t.amount > 0 {
				p.printf(`, for %s,`, dollars(t.amount))
			}
			p.printf(` and denied %s`, t.denied)
		}
		p.printf(`</ul>`)
	}
	list(p, &p.approvals, "No call was approved or denied by a person.", func(a approval) {
		p.place(a.place)
		p.printf(`<td>`)
		p.word(a.verdict)
		p.printf(`<td class="k">%s<td class="m">%s<td class="n">`, a.band, a.tool)
		if a.amount > 0 {
			p.printf(`%s`, dollars(a.amount))
		}
		p.printf(`<td>%s<td>%s`, approver(a.by), a.reason)
	}, "Verdict", "Band", "Tool", ">Amount", "Given by", "Remark")
	p.printf(`</section>`)
}

func (p *page) governanceSections() {
	p.section("policy", "Policy changes", "With disarming, the owner’s orders and recoveries from a crash.")
	list(p, &p.changes, "", func(c change) {
		p.place(c.place)
		p.printf(`<td>`)
		p.word(c.what)
		p.printf(`<td>%s`, c.detail)
	}, "Event", "What changed")
	p.printf(`</section>`)

	p.section("keys", "Key succession", "A key counts from its entry until the next key’s.")
	list(p, &p.keys, "", func(k keyChange) {
		p.place(k.place)
		p.printf(`<td>`)
		p.word(k.role)
		p.printf(`<td class="m">%s<small>%s</small><td>%s`, k.key.DID(), k.id, k.how)
	}, "Whose", "Key and id", "How it came")
	p.printf(`</section>`)

	p.section("erasures", "Erasures", "A certificate is the agent’s word that payloads are gone. Their entries stay.")
	list(p, &p.erasures, "No payload was erased.", func(e erasure) {
		p.place(e.place)
		p.printf(`<td>%s<td>%s<td class="n">%s<td class="m">%s`, e.level, strings.ReplaceAll(e.reason, "_", " "), e.count, e.target)
	}, "Sensitivity", "Reason", ">Count", "Entries")
	p.printf(`</section>`)
}
