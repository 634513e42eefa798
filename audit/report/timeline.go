package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
)

// counts are decisions: allowed, asked and denied.
type counts [3]int64

func (c *counts) count(d governance.Decision) {
	switch d {
	case governance.Allow:
		c[0]++
	case governance.Ask:
		c[1]++
	default:
		c[2]++
	}
}

func (c *counts) add(more counts) { c[0], c[1], c[2] = c[0]+more[0], c[1]+more[1], c[2]+more[2] }
func (c *counts) total() int64    { return c[0] + c[1] + c[2] }

type bucket struct {
	bands  [identity.Money + 1]counts
	policy int64 // the latest sealed in it
}

const (
	maxBuckets = 150
	minute     = 60_000
	hour       = 60 * minute
	day        = 24 * hour
)

// Each width divides the next, so that buckets merge exactly. Past the last, they double.
var widths = []int64{
	10, 50, 100, 500, 1000, 5000, 10_000, 30_000, minute, 5 * minute, 10 * minute, 30 * minute, hour, 3 * hour, 6 * hour, 12 * hour, day,
}

// A timeline counts by time, in buckets that widen as the log's span grows.
type timeline struct {
	width       int64
	first, last int64 // buckets, counted from 1970
	buckets     map[int64]*bucket
}

func (t *timeline) at(ms int64) *bucket {
	if t.buckets == nil {
		t.width, t.buckets = widths[0], map[int64]*bucket{}
		t.first, t.last = ms/t.width, ms/t.width
	}
	for max(t.last, ms/t.width)-min(t.first, ms/t.width) >= maxBuckets {
		t.widen()
	}
	n := ms / t.width
	if t.buckets[n] == nil {
		t.buckets[n], t.first, t.last = new(bucket), min(t.first, n), max(t.last, n)
	}
	return t.buckets[n]
}

func wider(width int64) int64 {
	if i := slices.Index(widths, width); i >= 0 && i+1 < len(widths) {
		return widths[i+1]
	}
	return 2 * width
}

func (t *timeline) widen() {
	factor := wider(t.width) / t.width
	merged := map[int64]*bucket{}
	for n, b := range t.buckets {
		into := cmp.Or(merged[n/factor], new(bucket))
		for band := range b.bands {
			into.bands[band].add(b.bands[band])
		}
		into.policy, merged[n/factor] = max(into.policy, b.policy), into
	}
	t.width, t.first, t.last, t.buckets = t.width*factor, t.first/factor, t.last/factor, merged
}

func formatDuration(ms int64) string {
	for _, unit := range []struct {
		ms   int64
		name string
	}{{day, "day"}, {hour, "hour"}, {minute, "minute"}, {1000, "second"}} {
		if ms%unit.ms == 0 && ms > 0 {
			return plural(ms/unit.ms, unit.name)
		}
	}
	return plural(ms, "millisecond")
}

// The chart's measures, in the units of its view box.
const (
	chartWidth = 1040.0
	plotLeft   = 112.0
	plotWidth  = 700.0
	plotTop    = 30.0
	laneHeight = 54.0
	barHeight  = 42.0
)

var decisionWords = [...]string{"allow", "ask", "deny"}

func (p *page) chart() {
	t := &p.timeline
	p.section("timeline", "Decisions by risk band", "Each bar is "+formatDuration(t.width)+". Each band has its own scale.")
	bottom := plotTop + laneHeight*float64(len(p.bands))
	p.printf(`<div class="card wide"><svg viewBox="0 0 %g %g" role="img" aria-label="Decisions over time in each risk `+
		`band, with their totals">`, chartWidth, bottom+26)
	p.printf(`<defs><pattern id="hatch" width="4" height="4" patternUnits="userSpaceOnUse" patternTransform="rotate(45)">` +
		`<rect class="ground" width="4" height="4"/><rect class="stripe" width="1.8" height="4"/></pattern></defs>`)
	for i, name := range []string{"Allowed", "Asked", "Denied"} {
		p.printf(`<rect class="%s" x="%g" y="7" width="10" height="10"/><text class="label" x="%g" y="16">%s</text>`,
			decisionWords[i], column(i)-[]float64{62, 52, 57}[i], column(i)-[]float64{48, 38, 43}[i], name)
	}
	slots := max(t.last-t.first+1, 24)
	step := plotWidth / float64(slots)
	p.axis(slots, step, bottom)
	for band := identity.Read; band <= identity.Money; band++ {
		p.lane(band, bottom-laneHeight*float64(band), step)
	}
	p.printf(`</svg></div></section>`)
}

// column is the right edge of one of the three totals.
func column(i int) float64 { return chartWidth - 2 - 74*float64(2-i) }

func (p *page) axis(slots int64, step, bottom float64) {
	t, layout := &p.timeline, "2006-01-02"
	switch whole := t.width * slots; {
	case whole < 10_000:
		layout = "15:04:05.00"
	case whole < hour:
		layout = "15:04:05"
	case whole < 9*day:
		layout = "Jan 2 15:04"
	case whole < 300*day:
		layout = "Jan 2"
	}
	every := t.width
	for slots*t.width/every > 8 {
		every = wider(every)
	}
	if every >= day && layout == "Jan 2 15:04" {
		layout = "Jan 2"
	}
	labelled := -100.0
	for n := range slots {
		x := plotLeft + step*float64(n)
		if (t.first+n)*t.width%every == 0 {
			p.printf(`<path class="grid" d="M%.1f %gV%g"/><text class="tick" x="%.1f" y="%g">%s</text>`,
				x, plotTop, bottom+5, x, bottom+19, time.UnixMilli((t.first+n)*t.width).UTC().Format(layout))
		}
		if b := t.buckets[t.first+n]; b != nil && b.policy > 0 {
			p.printf(`<path class="seal" d="M%.1f 20V%g"/>`, x, bottom)
			if x > labelled+60 && x < plotLeft+plotWidth-30 {
				labelled = x
				p.printf(`<text class="tick" x="%.1f" y="15">policy %s</text>`, x, b.policy)
			}
		}
	}
}

func (p *page) lane(band identity.Band, base, step float64) {
	t, peak := &p.timeline, int64(0)
	for _, b := range t.buckets {
		peak = max(peak, b.bands[band].total())
	}
	p.printf(`<path class="base" d="M0 %gH%g"/><text class="band" x="0" y="%g">%s</text>`, base, chartWidth, base-26, band.String())
	if peak > 0 {
		p.printf(`<text class="label" x="0" y="%g">peak %s</text>`, base-11, peak)
	}
	for i, n := range p.bands[band] {
		p.printf(`<text class="total" data-n="%s" x="%g" y="%g">%[1]s</text>`, n, column(i), base-20)
	}
	for n := t.first; n <= t.last; n++ {
		b := t.buckets[n]
		if b == nil || b.bands[band].total() == 0 {
			continue
		}
		c, top := b.bands[band], base
		p.printf(`<g><title>%s</title>`, fmt.Sprintf("%s: %d allowed, %d asked, %d denied", formatTime(n*t.width), c[0], c[1], c[2]))
		for i, count := range c {
			if count == 0 {
				continue
			}
			// One denial among thousands must still show.
			height := max(barHeight*float64(count)/float64(peak), 2.5)
			top -= height
			p.printf(`<rect class="%s" x="%.1f" y="%.1f" width="%.1f" height="%.1f"/>`,
				decisionWords[i], plotLeft+step*(float64(n-t.first)+0.12), top, step*0.76, height)
		}
		p.printf(`</g>`)
	}
}
