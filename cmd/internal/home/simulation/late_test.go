package simulation

import (
	"errors"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/homedir"
)

// A passage is a call as it was let through. Its caller may come back with it after any time.
type passage struct {
	call *call
	*told
}

// comeBack has every caller that was ever let through ask whether its call stands. One whose place
// in the log has gone to another entry, in a new log or after a loss, tries to record an outcome too.
func comeBack(w *world) error {
	if len(w.model.passages) == 0 {
		return errNothingToDo
	}
	return w.asAgent(func(g *gate.Gate) error {
		ids := w.decisionIDs()
		for _, p := range w.model.passages {
			stands, err := g.Stands(w.ctx, p.call.sender, p.id, p.answer.Index)
			if err != nil {
				return err
			}
			holder, taken := ids[p.answer.Index]
			if holder == p.id {
				w.judgeStanding(p, stands)
				continue
			}
			if taken {
				w.seen.add("a caller whose entry has become another call's")
			}
			w.require(!stands, answersAreLogged, "%s stands on entry %d, which is %q", p.id, p.answer.Index, holder)
			_, err = g.Record(w.ctx, gate.Outcome{ID: p.id, Index: p.answer.Index, Sender: p.call.sender})
			w.require(err != nil, answersAreLogged, "%s got a receipt for entry %d, which is %q", p.id, p.answer.Index, holder)
			if _, refused := errors.AsType[*gate.RequestError](err); !refused {
				return err
			}
		}
		return nil
	})
}

func (w *world) judgeStanding(p passage, stands bool) {
	if !stands {
		return
	}
	w.seen.add("a call that stands")
	outcome := w.model.told["outcome "+p.id]
	mayBeOpen := outcome == nil || outcome.failed || w.model.callsMayLag
	w.require(mayBeOpen, answersAreLogged, "%s stands after its outcome", p.id)
	onlyReads := p.answer.Risk == identity.Read
	w.require(onlyReads || !w.model.disarmed, restrictionsLast, "%s stands though the gate is disarmed", p.id)
}

// decisionIDs gives the id of each decision in the home's log, by its index.
func (w *world) decisionIDs() map[int64]string {
	ids := map[int64]string{}
	_, err := audit.Read(audit.Folder(w.home.Dir.Path(homedir.LogDir)), audit.ReadOptions{Visit: func(e *audit.Entry, _ *governance.State) {
		if e.Call != nil {
			ids[e.Index] = e.ID
		}
	}})
	w.need(err)
	return ids
}
