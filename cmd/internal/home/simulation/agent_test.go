package simulation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/chit/chit/gate"
)

var sessions = []string{"s1", "s2"}

// earliest is no later than the time that the home will take the present for, once its clock is right.
func (w *world) earliest() time.Time { return w.trueTime().Add(min(w.wrongBy(), 0)) }

func (w *world) marker() string { return fmt.Sprintf("marker%03dx", len(w.story)) }

func newCall(tool string) func(*world) error {
	return func(w *world) error {
		c := &call{tool: tool, session: pick(w, sessions...), marker: w.marker(), askedAt: w.earliest()}
		if tool == "pay" {
			c.micros = pick[int64](w, 40, 30, 50, 60)
		}
		w.model.calls = append(w.model.calls, c)
		return w.ask(c)
	}
}

// callsThat lists the calls that an operation can be about.
func (w *world) callsThat(fits func(*call) bool) []*call {
	return slices.DeleteFunc(slices.Clone(w.model.calls), func(c *call) bool { return !fits(c) })
}

var errNothingToDo = refusal{errors.New("nothing to do")}

func retry(w *world) error {
	c := latest(w, w.callsThat(func(c *call) bool { return c.approval != "" }))
	if c == nil {
		return errNothingToDo
	}
	return w.ask(c)
}

func (w *world) ask(c *call) error {
	m, t := &w.model, &told{id: fmt.Sprint("id", len(w.story))}
	data := w.handOver(c.marker, c.session)
	err := w.asAgent(func(g *gate.Gate) (err error) {
		t.answer, err = g.Decide(w.ctx, c.request(t.id))
		return err
	})
	w.tell("%s %s in %s: %s %s", c.tool, c.marker, c.session, t.answer.Decision, t.answer.Reason)
	if w.disk.dead() {
		return err
	}
	t.failed, m.told["decision "+t.id] = err != nil, t
	if err != nil {
		w.require(!t.answer.Allowed(), answersAreLogged, "an allow came with the error %v", err)
		return err
	}
	w.seen.add(fmt.Sprintf("answer %s %s", t.answer.Decision, t.answer.Reason))
	if t.answer.Allowed() {
		why := cmp.Or(m.forbids(c, w.trueTime()), m.lacksAuthority(c, t.answer))
		w.require(why == "", restrictionsLast, "the call is allowed, though %s", why)
	}
	w.require(t.answer.Allowed() || c.tool != "search", keepsWorking, "a search got %s", t.answer.Reason)
	data.keep(t.answer.Sensitivity.String())
	m.hear(c, t, w.earliest())
	return nil
}

// handOver notes that the home is about to be given a marker, again if it has had it before.
func (w *world) handOver(marker, session string) *datum {
	for _, d := range w.model.data {
		if d.marker == marker {
			d.gone = false
		}
	}
	d := &datum{marker: marker, session: session, first: w.earliest(), last: w.trueTime(), shortest: medicalRetention}
	w.model.data = append(w.model.data, d)
	return d
}

func (d *datum) keep(sensitivity string) {
	d.kept = true
	if sensitivity == "none" {
		d.shortest = longestRetention
	}
}

func record(w *world) error {
	c := latest(w, w.callsThat(func(c *call) bool { return c.open != nil }))
	if c == nil {
		return errNothingToDo
	}
	id, data := c.open.id, w.handOver(w.marker(), c.session)
	c.open = nil
	for _, d := range w.model.data {
		if d.marker == c.marker { // the result of a call that the owner erased is not stored
			data.mayGo = d.mayGo
		}
	}
	var receipt []byte
	err := w.asAgent(func(g *gate.Gate) (err error) {
		receipt, err = g.Record(w.ctx, gate.Outcome{ID: id, Result: fmt.Appendf(nil, "%q", data.marker)})
		return err
	})
	if !w.disk.dead() {
		w.model.told["outcome "+id] = &told{failed: err != nil}
	}
	if w.heard(err) {
		data.kept = true
		w.keepReceipts(receipt)
	}
	return err
}

// keepReceipts keeps those that a right clock dated.
func (w *world) keepReceipts(receipts ...[]byte) {
	if !w.model.logAhead {
		w.model.receipts = append(w.model.receipts, receipts...)
	}
}

func disarm(w *world) error {
	err := w.asAgent(func(g *gate.Gate) error {
		_, err := g.Disarm(w.ctx)
		return err
	})
	w.model.disarmed = w.model.disarmed || w.heard(err)
	return err
}

// keepRetention runs one unattended round.
func keepRetention(w *world) error {
	return w.asAgent(func(g *gate.Gate) error {
		ctx, cancel := context.WithCancel(w.ctx)
		defer cancel()
		failure := errors.New("the round did not run")
		g.KeepRetention(ctx, false, func(_ [][]byte, err error) { failure = err })
		return failure
	})
}
