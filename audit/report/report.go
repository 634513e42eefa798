// Package report presents a replayed log to people: as one HTML page that
// needs nothing beside it, and as CSV. Whatever a log says stays text in both.
package report

import (
	"bytes"
	"io"
	"math"
	"time"

	"github.com/chit/chit"
	"github.com/chit/chit/audit"
	"github.com/chit/chit/governance"
)

// MaxSize bounds a page in bytes, whatever the log holds.
const MaxSize = 4_500_000

// A Report is what a replay found, summarised in memory that does not grow with the log's decisions.
type Report struct {
	Result chit.Result
	// Checked is the time of checking, and Program is what checked.
	Checked time.Time
	Program string
	// Trusted says what the verdict was held to, such as a key or a checkpoint.
	Trusted []string
	// OwnerKnown means that one of those names the owner.
	OwnerKnown bool

	*summary
	totals  *audit.Totals
	excerpt []row // from the last entry that passed, if the log breaks
}

// New reports on the log or bundle at a path, which replay must replay with the options that it is given.
func New(path string, replay func(audit.ReplayOptions) (chit.Result, *audit.Totals)) *Report {
	p := new(Report)
	read := func(limit int64) (chit.Result, *audit.Totals) {
		p.summary = newSummary()
		return replay(audit.ReplayOptions{Visit: func(r *audit.Entry, s *governance.State) {
			if r.Index < limit {
				p.add(r, s)
			}
		}})
	}
	p.Result, p.totals = read(math.MaxInt64)
	broken, is := p.broken()
	if !is {
		return p
	}
	// Signatures are judged in batches, so entries past a bad one may have been counted.
	if p.entries > broken {
		read(broken)
	}
	first := max(p.entries, broken-around)
	lines, _ := audit.Excerpt(path, first, int(broken-first)+around) // the verdict stands without them
	for i, line := range lines {
		p.excerpt = append(p.excerpt, rawRow(first+int64(i), line))
	}
	if first+int64(len(lines)) <= broken {
		p.excerpt = append(p.excerpt, row{index: broken, word: "missing", rest: "the log has no such entry", unverified: true})
	}
	return p
}

// around is how many lines are shown on each side of the first bad entry.
const around = 12

func (p *Report) broken() (index int64, is bool) {
	if p.Result.Chain == nil || p.Result.Chain.BrokenAt == nil || !p.isLog() {
		return 0, false
	}
	return int64(*p.Result.Chain.BrokenAt), true
}

// isLog is false for a Motebit chain, of which a replay gives only totals.
func (p *Report) isLog() bool {
	return p.Result.Type == audit.LogType || p.Result.Type == audit.BundleType
}

// WriteHTML writes the page. If its rows would take it past MaxSize, it shows fewer.
func (p *Report) WriteHTML(w io.Writer) error {
	var text bytes.Buffer
	for share := 1; ; share *= 2 {
		text.Reset()
		(&page{Report: p, out: &text, share: share}).write()
		if text.Len() <= MaxSize || share > maxRows {
			_, err := text.WriteTo(w)
			return err
		}
	}
}
