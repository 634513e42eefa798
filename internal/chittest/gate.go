package chittest

import (
	"cmp"
	"fmt"
	"time"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/uptime"
	"github.com/chit/chit/receipt"
)

// Open starts one more gate on the home, which is closed when the test ends.
func (h *Home) Open() (*gate.Gate, error) {
	h.T.Cleanup(uptime.Simulate(h.Dir, func() (string, time.Duration) {
		return "simulated", time.Duration(h.Now().UnixNano() - h.jumped.Load())
	}))
	g, err := gate.OpenWith(h.T.Context(), h.Dir, gate.Options{Key: h.AgentKey, Now: h.Now, SegmentSize: h.SegmentSize})
	if err != nil {
		return nil, err
	}
	h.T.Cleanup(func() { _ = g.Close() })
	return g, nil
}

// Gate gives the home's own gate, which opens on first use and stays open until Restart.
func (h *Home) Gate() *gate.Gate {
	h.T.Helper()
	if h.running == nil {
		g, err := h.Open()
		must.Do(h.T, err)
		h.running = g
	}
	return h.running
}

// Restart closes the home's gate, so that its next use opens another.
func (h *Home) Restart() {
	h.T.Helper()
	if h.running != nil {
		must.Do(h.T, h.running.Close())
	}
	h.running = nil
}

// State reads the home from disk.
func (h *Home) State() *governance.State {
	h.T.Helper()
	checked, err := gate.Check(h.T.Context(), h.Dir)
	must.Do(h.T, err)
	return checked.State
}

// Call makes a request. Empty arguments stand for {}.
func Call(tool, args string) gate.Request {
	return gate.Request{Tool: tool, Args: []byte(cmp.Or(args, "{}"))}
}

// Pay makes a request for the money tool of [Policy].
func Pay(to string, micro int64) gate.Request {
	return Call("pay", fmt.Sprintf(`{"to":%q,"amount_micro":%d}`, to, micro))
}

// Decide asks the gate.
func (h *Home) Decide(r gate.Request) gate.Answer {
	h.T.Helper()
	answer, err := h.Gate().Decide(h.T.Context(), r)
	must.Do(h.T, err)
	return answer
}

// Expect asks the gate, and requires a decision and its reason, such as "allow automatic".
func (h *Home) Expect(r gate.Request, want string) gate.Answer {
	h.T.Helper()
	answer := h.Decide(r)
	if got := fmt.Sprintf("%s %s", answer.Decision, answer.Reason); got != want {
		h.T.Errorf("%s %s: %s, want %s", r.Tool, r.Args, got, want)
	}
	return answer
}

// Repeat makes a request n times at once, so that the decisions share commits.
func (h *Home) Repeat(n int, r gate.Request) {
	h.T.Helper()
	var waits []func() (gate.Answer, error)
	for range n {
		waits = append(waits, h.Gate().Submit(h.T.Context(), r))
	}
	for _, wait := range waits {
		_, err := wait()
		must.Do(h.T, err)
	}
}

// Record reports the result, in JSON, of a call that was allowed.
func (h *Home) Record(allowed gate.Answer, result string) {
	h.T.Helper()
	_, err := h.Gate().Record(h.T.Context(), gate.Outcome{Index: allowed.Index, Result: []byte(result)})
	must.Do(h.T, err)
}

// SignApproval signs a verdict on a waiting call. The reason goes with a denial.
func (h *Home) SignApproval(by *Identity, approval, verdict, reason string) []byte {
	h.T.Helper()
	view, err := gate.Check(h.T.Context(), h.Dir)
	must.Do(h.T, err)
	draft, err := view.Draft(approval, verdict, "", h.Now())
	must.Do(h.T, err)
	draft.ID, draft.DeniedReason = by.File.ID, reason
	signed, err := draft.Sign(by.Key)
	must.Do(h.T, err)
	return signed
}

// Present hands the gate a signed approval or revocation.
func (h *Home) Present(signed []byte) error {
	h.T.Helper()
	_, err := h.Gate().Present(h.T.Context(), signed)
	return err
}

// Approve has the owner approve a waiting call, and gives the signed approval.
func (h *Home) Approve(waiting gate.Answer) []byte {
	h.T.Helper()
	signed := h.SignApproval(h.Owner, waiting.Approval, receipt.Approved, "")
	must.Do(h.T, h.Present(signed))
	return signed
}

// Deny has the owner deny a waiting call.
func (h *Home) Deny(waiting gate.Answer, reason string) {
	h.T.Helper()
	must.Do(h.T, h.Present(h.SignApproval(h.Owner, waiting.Approval, receipt.Denied, reason)))
}

// Lifetime is a ceiling on all that a grant may spend.
func Lifetime(micro int64) *governance.Ceiling { return &governance.Ceiling{Lifetime: &micro} }

// DraftGrant gives an unsigned grant from the owner to the agent, which starts now.
func (h *Home) DraftGrant(scope string, ttl time.Duration, ceiling *governance.Ceiling) *governance.Grant {
	now := h.Now().UnixMilli()
	return &governance.Grant{
		Parties: governance.Parties{DelegatorID: h.Owner.File.ID, DelegateID: h.Agent.File.ID, DelegateKey: h.Agent.Key.PublicKey()},
		Scope:   scope, Ceiling: ceiling, IssuedAt: now, ExpiresAt: now + ttl.Milliseconds(),
	}
}

// AddGrant has the owner put a signed grant in force.
func (h *Home) AddGrant(signed []byte) error {
	h.T.Helper()
	_, err := h.Gate().AddGrant(h.T.Context(), h.Owner.Key, signed, nil)
	return err
}

// Issue has the owner sign a grant and put it in force.
func (h *Home) Issue(grant *governance.Grant) *governance.Grant {
	h.T.Helper()
	signed, err := grant.Sign(h.Owner.Key)
	must.Do(h.T, err)
	must.Do(h.T, h.AddGrant(signed))
	return grant
}

// Grant drafts a grant and issues it.
func (h *Home) Grant(scope string, ttl time.Duration, ceiling *governance.Ceiling) *governance.Grant {
	h.T.Helper()
	return h.Issue(h.DraftGrant(scope, ttl, ceiling))
}

// Revoke has the owner revoke a grant.
func (h *Home) Revoke(grant *governance.Grant) {
	h.T.Helper()
	revocation := governance.Revocation{GrantID: grant.ID, DelegatorID: h.Owner.File.ID}
	signed, err := revocation.Sign(h.Owner.Key)
	must.Do(h.T, err)
	must.Do(h.T, h.Present(signed))
}
