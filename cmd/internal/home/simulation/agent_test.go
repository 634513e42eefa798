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

const rival = "bob@rival.example"

var (
	sessions = []string{"s1", "s2"}
	people   = []string{"ada@acme.example", rival}
)

// earliest is no later than the time that the home will take the present for, once its clock is right.
func (w *world) earliest() time.Time { return w.trueTime().Add(min(w.wrongBy(), 0)) }

// unique gives a word that no other holds.
func (w *world) unique(kind string) string {
	w.words++
	return fmt.Sprintf("%s%03dx", kind, w.words)
}

func (w *world) invent(tool string) *call {
	c := &call{tool: tool, session: pick(w, sessions...), marker: w.unique("marker"), askedAt: w.earliest()}
	c.person = pick(w, people...)
	switch tool {
	case "pay":
		c.micros = pick[int64](w, 40, 30, 50, 60)
	case "write":
		c.canPrompt = pick(w, false, false, true)
	}
	w.model.calls = append(w.model.calls, c)
	return c
}

func newCall(tool string) func(*world) error {
	return func(w *world) error { return w.ask(w.invent(tool)) }
}

// burst makes calls at once, so that they share a commit, and their payloads a message.
func burst(w *world) error {
	return w.ask(w.invent("search"), w.invent(pick(w, "deploy", "chart", "pay")), w.invent("deploy"), w.invent("write"))
}

// callsThat lists the calls that an operation can be about.
func (w *world) callsThat(fits func(*call) bool) []*call {
	return slices.DeleteFunc(slices.Clone(w.model.calls), func(c *call) bool { return !fits(c) })
}

var errNothingToDo = refusal{errors.New("nothing to do")}

// toWaiting makes an operation of something that is done with one of the latest calls that were told to wait.
func toWaiting(do func(*world, *call) error) func(*world) error {
	return func(w *world) error {
		c := latest(w, w.callsThat(func(c *call) bool { return c.approval != "" }))
		if c == nil {
			return errNothingToDo
		}
		w.tell("%s", c.marker)
		return do(w, c)
	}
}

func retry(w *world, c *call) error { return w.ask(c) }

func (w *world) ask(calls ...*call) error {
	return w.asAgent(func(g *gate.Gate) (failure error) {
		var waits []func() error
		for _, c := range calls {
			t, data := &told{id: w.unique("id")}, w.handOver(c.marker, c)
			if tx := c.transaction; tx != nil && !c.stage.Broadcast {
				tx.mayBeLive = tx.mayBeLive || c.approvals > 0 || tx.grant != nil
			}
			wait := g.Submit(w.ctx, c.request(t.id))
			waits = append(waits, func() (err error) {
				t.answer, err = wait()
				w.tell("%s %s in %s: %s %s", c.tool, c.marker, c.session, t.answer.Decision, t.answer.Reason)
				if !w.disk.dead() {
					w.judge(c, t, data, err)
				}
				return err
			})
		}
		for _, wait := range waits {
			failure = cmp.Or(wait(), failure)
		}
		return failure
	})
}

// judge holds an answer to the model, and then tells the model of it.
func (w *world) judge(c *call, t *told, data *datum, err error) {
	m := &w.model
	t.failed, m.told["decision "+t.id] = err != nil, t
	if err != nil {
		w.require(!t.answer.Allowed(), answersAreLogged, "an allow came with the error %v", err)
		return
	}
	w.seen.add(fmt.Sprintf("answer %s %s, to %s", t.answer.Decision, t.answer.Reason, c.tool))
	if c.sender != "" {
		w.seen.add(fmt.Sprintf("answer %s %s, for %s", t.answer.Decision, t.answer.Reason, c.sender))
	}
	why := m.forbids(c, w.trueTime())
	if t.answer.Allowed() {
		why = cmp.Or(why, m.lacksAuthority(c, t.answer))
	}
	w.require(why == "" || upholds(t.answer, why), restrictionsLast, "%s got %s, though %s", c.marker, t.answer.Decision, why)
	w.require(t.answer.Allowed() || c.tool != "search", keepsWorking, "a search got %s", t.answer.Reason)
	data.keep(t.answer.Sensitivity.String())
	m.hear(c, t, w.earliest())
}

// handOver notes that the home is about to be given a marker, again if it has had it before.
func (w *world) handOver(marker string, in *call) *datum {
	for _, d := range w.model.data {
		if d.marker == marker {
			d.gone = false
		}
	}
	d := &datum{marker: marker, session: in.session, person: in.person, first: w.earliest(), last: w.trueTime(), shortest: medicalRetention}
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
	id, data := c.open.id, w.handOver(w.unique("marker"), c)
	c.open = nil
	for _, d := range w.model.data {
		if d.marker == c.marker { // the result of a call that the owner erased is not stored
			data.mayGo = d.mayGo
		}
	}
	var receipt []byte
	err := w.asAgent(func(g *gate.Gate) (err error) {
		receipt, err = g.Record(w.ctx, gate.Outcome{ID: id, Sender: c.sender, Result: fmt.Appendf(nil, "%q", data.marker)})
		return err
	})
	if !w.disk.dead() {
		w.model.told["outcome "+id] = &told{failed: err != nil}
	}
	if w.heard(err) {
		// The result of a call that is erased is not stored.
		data.kept = !slices.ContainsFunc(w.model.data, func(d *datum) bool { return d.marker == c.marker && d.mayBeGone(w.trueTime()) })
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
	if w.heard(err) {
		w.model.disarmed = true
		w.model.withdrawConfirmations()
	}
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

// crowd makes so many sessions medical that the state is saved in pages. The model follows a few of them.
func crowd(w *world) error {
	name := w.unique("crowd")
	return w.asAgent(func(g *gate.Gate) (failure error) {
		var waits []func() (gate.Answer, error)
		for i := range 100 {
			waits = append(waits, g.Submit(w.ctx, gate.Request{Tool: "chart", Args: []byte(`{"who":"all"}`), Session: fmt.Sprint(name, i)}))
		}
		for i, wait := range waits {
			answer, err := wait()
			if i%40 == 0 && w.heard(err) && answer.Allowed() {
				w.model.medical[conversation{session: fmt.Sprint(name, i)}] = true
			}
			failure = cmp.Or(failure, err)
		}
		return failure
	})
}
