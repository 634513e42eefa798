package console

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/money"
)

const (
	maxListed = 100 // waiting calls, and limits
	maxRecent = 12
	// An overview is shared by all approvers for overviewFresh, and for overviewIdle while the log does not grow.
	overviewFresh = time.Second
	overviewIdle  = 15 * time.Second
)

// An overview is the console's first page. It holds no arguments.
type overview struct {
	You       string        `json:"you"`
	Disarmed  bool          `json:"disarmed"`
	Observing bool          `json:"observing"`
	Waiting   []callSummary `json:"waiting"`
	Unlisted  int           `json:"unlisted"` // waiting calls beyond maxListed
	Spend     []meter       `json:"spend"`
	Recent    []event       `json:"recent"`
}

// A meter is spend against one limit.
type meter struct {
	Name  text    `json:"name"`
	Span  string  `json:"span"`
	Spent string  `json:"spent"`
	Limit string  `json:"limit"`
	Share float64 `json:"share"`
}

// An event is one of the log's latest entries.
type event struct {
	At     int64  `json:"at"`
	Word   string `json:"word"`
	Tool   text   `json:"tool,omitzero"`
	Amount string `json:"amount,omitzero"`
	By     text   `json:"by,omitzero"`
}

type overviewCache struct {
	sync.Mutex
	made    time.Time
	entries int64
	last    *overview
}

func (c *overviewCache) forget() {
	c.Lock()
	defer c.Unlock()
	c.last = nil
}

func (s *Server) overview(r *http.Request, who *session) (any, error) {
	c := &s.overviews
	c.Lock()
	defer c.Unlock()
	if !s.isCurrent(r.Context(), c) {
		view, err := s.Gate.View(r.Context())
		if err != nil {
			return nil, err
		}
		c.last = s.survey(view)
		c.made = s.Now()
		c.entries = view.State.Size
	}
	own := *c.last
	own.You = who.name
	return own, nil
}

// isCurrent spares the gate a copy of its state for each poll.
func (s *Server) isCurrent(ctx context.Context, c *overviewCache) bool {
	age := s.Now().Sub(c.made).Abs()
	if c.last == nil || age > overviewIdle {
		return false
	}
	if age < overviewFresh {
		return true
	}
	snapshot, err := s.Gate.Snapshot(ctx)
	return err == nil && snapshot.Entries == c.entries
}

func (s *Server) survey(view *gate.View) *overview {
	state, pending := view.State, view.Pending(s.Now())
	o := &overview{
		Disarmed: state.Disarmed, Observing: state.Governance.Observes(), Unlisted: max(len(pending)-maxListed, 0),
		Spend: meters(state, s.Now().UnixMilli()), Recent: s.recent(state),
	}
	for _, call := range pending[:len(pending)-o.Unlisted] {
		o.Waiting = append(o.Waiting, summarize(call))
	}
	return o
}

func meters(state *governance.State, now int64) (all []meter) {
	add := func(name, span string, spent, limit int64) {
		share := min(float64(spent)/float64(max(limit, 1)), 1)
		all = append(all, meter{Name: reveal(name), Span: span, Spent: money.Dollars(spent), Limit: money.Dollars(limit), Share: share})
	}
	for _, name := range slices.Sorted(maps.Keys(state.Governance.Tools)) {
		rule := state.Governance.Tools[name]
		if rule == nil || rule.Limits == nil || rule.Limits.PerDay == 0 {
			continue
		}
		limit := int64(rule.Limits.PerDay)
		if spent, usedUp := state.SpentToday(name, now); usedUp {
			add(name, "counted as full, since entries were lost", limit, limit)
		} else {
			add(name, "in the last 24 hours", spent, limit)
		}
	}
	for _, g := range state.Grants() {
		ceiling := g.Grant.Ceiling
		if ceiling == nil || now > g.Grant.ExpiresAt {
			continue
		}
		if ceiling.Lifetime != nil {
			add(g.Grant.Scope, fmt.Sprintf("in all, under grant %.8s", g.Grant.ID), g.Spent, *ceiling.Lifetime)
		}
		if ceiling.Cumulative != nil {
			add(g.Grant.Scope, fmt.Sprintf("in the window of grant %.8s", g.Grant.ID), state.SpentInWindow(g, now), *ceiling.Cumulative)
		}
	}
	return all[:min(len(all), maxListed)]
}

// entryReader reads single entries of the log, and gives nil for one that it cannot. They only inform: no answer rests on them.
func (s *Server) entryReader() func(index int64) *audit.Entry {
	prover, err := audit.NewProver(audit.Source{Log: os.DirFS(s.Home.Path(homedir.LogDir)), Home: os.DirFS(string(s.Home))})
	if err != nil {
		s.Logger.Warn("the console cannot read the log", "error", err)
		return func(int64) *audit.Entry { return nil }
	}
	return func(index int64) *audit.Entry {
		line, err := prover.Line(index)
		if err != nil {
			return nil
		}
		entry, err := audit.ParseEntry(line, index)
		if err != nil {
			return nil
		}
		return entry
	}
}

func (s *Server) whyAsked(call *gate.PendingCall) string {
	entry := s.entryReader()(call.Index)
	if entry == nil || entry.Call == nil {
		return ""
	}
	why := entry.Call.Reason.Explain()
	if rule := cmp.Or(entry.Call.Unmet, entry.Call.Cases); rule != "" {
		why += " (" + rule + ")"
	}
	return why
}

// recent gives the latest decisions, answers and orders, newest first.
func (s *Server) recent(state *governance.State) (events []event) {
	read := s.entryReader()
	for index := state.Size - 1; index >= max(state.Size-4*maxRecent, 0) && len(events) < maxRecent; index-- {
		entry := read(index)
		if entry == nil || entry.Type == governance.EventOutcome {
			continue
		}
		e := event{At: entry.Time(), Tool: reveal(entry.About().Tool)}
		e.Word, _ = entry.Describe()
		if entry.Call != nil {
			e.Amount = dollars(entry.Call.Amount)
		}
		if name, amount := entry.Approver(state); name != "" {
			e.By, e.Amount = reveal(name), dollars(amount)
		}
		events = append(events, e)
	}
	return events
}
