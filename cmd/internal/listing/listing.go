// Package listing prints the entries of a log: as lines for people, and as JSON, CSV or OCSF for programs.
// `chit audit show` and `chit-verify show` share it.
package listing

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/pflag"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/audit/report"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/printable"
)

// A Listing prints the entries that its Filter selects.
type Listing struct {
	Filter
	JSON, CSV, OCSF bool
	// Payloads is nil unless they are wanted.
	Payloads *Payloads
	// Retired is the folder of the log, within its home, unless that is the one that was asked for.
	Retired string
	// Count is how many entries were printed.
	Count int
	// Follows is the log that came before the one that was read, if any.
	Follows string

	out    *bufio.Writer
	table  *report.CSV
	before *governance.Verified
	losses []int64
	err    error
}

// AddFlags adds the filters, and the formats other than --json.
func (l *Listing) AddFlags(set *pflag.FlagSet) {
	set.SortFlags = false
	l.addFlags(set)
	set.BoolVar(&l.CSV, "csv", false, "print the decisions as CSV, or the answers that --decision names")
	set.BoolVar(&l.OCSF, "ocsf", false, "print each entry as an OCSF event, in JSON Lines")
}

// Check refuses flags that make no sense.
func (l *Listing) Check() error {
	if l.JSON && l.CSV || l.JSON && l.OCSF || l.CSV && l.OCSF {
		return errors.New("choose one of --json, --csv and --ocsf")
	}
	return l.check()
}

// Start must come before the first entry.
func (l *Listing) Start(w io.Writer) {
	l.out = bufio.NewWriterSize(w, 64<<10)
	if l.CSV {
		l.table = report.NewCSV(l.out)
	}
}

// Visit takes each entry of a replay.
func (l *Listing) Visit(e *audit.Entry, s *governance.State) {
	if it := l.place(e, s); l.matches(e) {
		l.print(it)
	}
}

// Flush writes what is buffered, and reports the first failure to write.
func (l *Listing) Flush() error {
	if l.table != nil {
		l.err = cmp.Or(l.err, l.table.Flush())
	}
	return cmp.Or(l.err, l.out.Flush())
}

// An item is an entry, with what held when it was written.
type item struct {
	*audit.Entry
	gov      *governance.Verified
	handover *governance.Handover // that this entry is the first to state
	losses   []int64              // the entries so far at which the log went on after a loss
}

func (l *Listing) place(e *audit.Entry, s *governance.State) item {
	it := item{Entry: e, gov: s.Governance}
	if e.Index == 0 {
		l.before, l.losses = nil, nil
		if h := it.gov.Follows; h != nil {
			l.Follows = h.Log
		}
	}
	if it.gov != l.before {
		it.handover, l.before = it.gov.NewHandover(l.before), it.gov
	}
	if it.statesLoss() && e.Index > 0 {
		l.losses = append(l.losses, e.Index)
	}
	it.losses = l.losses
	return it
}

func (it item) statesLoss() bool { return it.handover != nil && it.handover.Lost }

func (it item) describe() (word, rest string) {
	word, rest = it.Describe()
	switch h := it.handover; {
	case h == nil:
	case h.Lost:
		rest += "; lost: " + h.DescribeLoss()
	default:
		rest += fmt.Sprintf("; follows log %s, of %d entries", h.Log, h.Entries)
	}
	return word, rest
}

type shownEntry struct {
	Retired string               `json:"retired,omitzero"`
	Index   int64                `json:"index"`
	Time    int64                `json:"time"`
	ID      string               `json:"id"`
	Type    governance.EventType `json:"type"`
	*governance.Event

	Approvers []string `json:"approvers,omitempty"`
	Answered  int64    `json:"amount_micro,omitzero"` // of the call that an approval answers
	Cursor    string   `json:"cursor"`
	shownPayload
}

type shownPayload struct {
	Payload     jsontext.Value `json:"payload,omitzero"`
	Redacted    bool           `json:"redacted,omitzero"`
	SenderName  string         `json:"sender_name,omitzero"`
	SessionName string         `json:"session_name,omitzero"`
	Certificate canon.Value    `json:"certificate,omitzero"`
	NoPayload   string         `json:"no_payload,omitzero"` // why not
}

func (l *Listing) print(it item) {
	if l.err != nil {
		return
	}
	l.Count++
	switch {
	case l.CSV && l.wantsAnswers():
		l.table.AddAnswer(it.Entry, &governance.State{Governance: it.gov})
	case l.CSV:
		l.table.Add(it.Entry, &governance.State{Governance: it.gov})
	case l.OCSF:
		l.err = printable.JSON(l.out, newEvent(it))
	case l.JSON:
		l.err = printable.JSON(l.out, l.shown(it))
	default:
		l.printLine(it)
	}
}

func (l *Listing) shown(it item) *shownEntry {
	shown := &shownEntry{
		Retired: l.Retired, Index: it.Index, Time: it.Time(), ID: it.ID, Type: it.Type, Event: &it.Event,
		Approvers: it.Approvers(), Cursor: it.cursor().String(), shownPayload: l.Payloads.find(it.Entry),
	}
	if it.Call == nil {
		shown.Answered = it.Amount()
	}
	return shown
}

func (l *Listing) printLine(it item) {
	word, rest := it.describe()
	if l.Retired != "" {
		rest += " (in " + l.Retired + ")"
	}
	var below []string
	if l.Payloads != nil {
		found := l.Payloads.find(it.Entry)
		rest += found.summary(it)
		switch {
		case it.Type == governance.EventErasure:
			below = []string{string(it.Document)}
		case l.entries != nil:
			below = []string{string(found.Payload), string(found.Certificate)}
		}
	}
	fmt.Fprintf(l.out, "%6d  %s  %-10s  %s\n", it.Index, check.Time(it.Time()/1000*1000), printable.Safe(word), printable.Safe(rest))
	for _, detail := range below {
		if detail != "" {
			fmt.Fprintf(l.out, "%8s%s\n", "", printable.Safe(detail))
		}
	}
}
