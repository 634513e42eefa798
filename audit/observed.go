package audit

import (
	"fmt"

	"github.com/chit/chit/governance"
)

// watched counts what a log's policies let the gate leave undone.
type watched struct {
	// Observing means that some policy of the log had mode: observe, and Observed counts the requests decided under one.
	Observing bool `json:"observing,omitzero"`
	Observed  int  `json:"observed,omitzero"`
	// WouldAsk and WouldDeny count those of them that ran, and that enforcing would have stopped.
	WouldAsk  int `json:"would_ask,omitzero"`
	WouldDeny int `json:"would_deny,omitzero"`
	// Version1 counts the requests that the weaker rules of chit/policy@1 decided. None is after entry LastVersion1.
	Version1     int   `json:"version_1,omitzero"`
	LastVersion1 int64 `json:"last_version_1,omitzero"`
}

func (w *watched) add(e *Entry, gov *governance.Verified) {
	w.Observing = w.Observing || gov.Observes()
	if e.Call == nil {
		return
	}
	if gov.Version() == 1 {
		w.Version1, w.LastVersion1 = w.Version1+1, e.Index
	}
	if gov.Observes() {
		w.Observed++
	}
	switch e.Call.Would {
	case governance.Ask:
		w.WouldAsk++
	case governance.Deny:
		w.WouldDeny++
	}
}

// DescribeObserving says that the gate only watched and what it would have stopped, or gives nothing if it always enforced.
func (t *Totals) DescribeObserving() string {
	if !t.Observing {
		return ""
	}
	return fmt.Sprintf("the gate only watched %d requests (mode: observe): it let %d run that it would have denied, "+
		"and %d that it would have asked about", t.Observed, t.WouldDeny, t.WouldAsk)
}

// DescribeVersion1 says which requests the first version's rules decided, or gives nothing if there are none.
func (t *Totals) DescribeVersion1() string {
	if t.Version1 == 0 {
		return ""
	}
	return fmt.Sprintf("the weaker rules of chit/policy@1 decided the %d requests in entries 0 to %d", t.Version1, t.LastVersion1)
}
