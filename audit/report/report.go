// Package report presents a replayed log to people: as one HTML page that
// needs nothing beside it, and as CSV. Whatever a log says stays text in both.
package report

import (
	"bytes"
	"io"
	"io/fs"
	"math"
	"time"

	"github.com/chit/chit"
	"github.com/chit/chit/audit"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/logfile"
)

// maxPageSize bounds a page in bytes, whatever the log holds.
const maxPageSize = 4_500_000

// A Report is what a replay found, summarised in memory that does not grow with the log's decisions.
type Report struct {
	Result chit.Result
	// Checked is the time of checking, and Program is what checked.
	Checked time.Time
	Program string
	// Trusted says what the caller trusted, such as a key or a checkpoint.
	Trusted []string
	// OwnerKnown means that one of those names the owner.
	OwnerKnown bool

	*summary
	totals  *audit.Totals
	excerpt []row // from the last entry that passed, if the log breaks
}

// New reports on a replay, which it may run twice with options of its own. Log holds the
// files of the same log, from which it shows the lines around the first bad entry. It may be nil.
func New(log fs.FS, replay func(audit.ReplayOptions) (chit.Result, *audit.Totals)) *Report {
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
	lines := readLines(log, first, int(broken-first)+around)
	for i, line := range lines {
		p.excerpt = append(p.excerpt, rawRow(first+int64(i), line))
	}
	if first+int64(len(lines)) <= broken {
		p.excerpt = append(p.excerpt, row{index: broken, word: "missing", rest: "the log has no such entry", unverified: true})
	}
	return p
}

// readLines gives up to count lines of a log, starting with entry first and ending at any missing
// file. It checks nothing, and gives what it can: the verdict stands without them.
func readLines(log fs.FS, first int64, count int) (lines [][]byte) {
	if log == nil {
		return nil
	}
	segments, _ := logfile.List(log)
	reader := logfile.NewReader(log, segments, logfile.Position{}, 0)
	defer reader.Close()
	for item, ok := reader.Next(); ok && reader.Gap == nil && len(lines) < count; item, ok = reader.Next() {
		if reader.Index > first {
			lines = append(lines, bytes.Clone(item.Text))
		}
	}
	return lines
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
	return p.Result.Type == string(check.TypeLog) || p.Result.Type == string(check.TypeBundle)
}

// WriteHTML writes the page. If its rows would take it past maxPageSize, it shows fewer.
func (p *Report) WriteHTML(w io.Writer) error {
	var text bytes.Buffer
	next := page{Report: p, out: &text, share: 1, notables: maxNotable}
	for {
		text.Reset()
		next.write()
		if text.Len() <= maxPageSize || next.share > maxRows {
			_, err := text.WriteTo(w)
			return err
		}
		next.shrink(text.Len())
	}
}

// shrink gives up routine entries first, then as few of the others as it must, and only then the smaller tables.
func (p *page) shrink(size int) {
	fits := int(int64(min(p.notables, p.notable.count/2)) * maxPageSize / int64(size) * 98 / 100)
	switch {
	case p.notables == maxNotable:
		p.notables = maxNotable / 2 // every one still
	case fits > maxListed:
		p.notables = fits
	default:
		p.notables, p.share = fits, p.share*2
	}
}
