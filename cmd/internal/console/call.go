package console

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"filippo.io/age"

	"github.com/chit/chit/cmd/internal/serve"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/money"
	"github.com/chit/chit/internal/passkey"
	"github.com/chit/chit/receipt"
)

const maxReason = 500

// A callSummary is what the log knows of a waiting call.
type callSummary struct {
	ID        string        `json:"id"`
	Tool      text          `json:"tool"`
	Risk      identity.Band `json:"risk"`
	Amount    string        `json:"amount,omitzero"`
	AskedAt   int64         `json:"asked_at"`
	ExpiresAt int64         `json:"expires_at"`
	Approvers []string      `json:"approvers"`
	Needed    int           `json:"needed"`
}

func summarize(c *gate.PendingCall) callSummary {
	return callSummary{
		ID: c.Approval, Tool: reveal(c.Tool), Risk: c.Risk, Amount: dollars(c.Amount),
		AskedAt: c.AskedAt, ExpiresAt: c.ExpiresAt, Approvers: c.Approvers, Needed: c.Needed,
	}
}

// dollars is empty for no amount.
func dollars(micro int64) string {
	if micro == 0 {
		return ""
	}
	return money.Dollars(micro)
}

// A shownCall is a waiting call as one approver sees it.
type shownCall struct {
	callSummary
	ArgsHash string `json:"args_hash"`
	Why      string `json:"why,omitzero"`
	Sender   text   `json:"sender,omitzero"`
	Session  text   `json:"session,omitzero"`
	Dir      text   `json:"dir,omitzero"`
	Args     []row  `json:"args,omitzero"` // nil if they cannot be shown
	// These say why this approver cannot, and are empty if they can.
	CannotApprove string `json:"cannot_approve,omitzero"`
	CannotDeny    string `json:"cannot_deny,omitzero"`
}

// findCall reads the call that a request's path names, as it stands now.
func (s *Server) findCall(r *http.Request, who *session) (*gate.View, *shownCall, error) {
	view, err := s.Gate.View(r.Context())
	if err != nil {
		return nil, nil, err
	}
	pending := view.Pending(s.Now())
	i := slices.IndexFunc(pending, func(c *gate.PendingCall) bool { return strings.EqualFold(c.Approval, r.PathValue("id")) })
	if i < 0 {
		return nil, nil, errNotWaiting()
	}
	call, gov := pending[i], view.State.Governance
	shown := &shownCall{callSummary: summarize(call), ArgsHash: call.ArgsHash, Why: s.whyAsked(call)}
	unseen := s.open(view, shown)
	if err := cmp.Or(gov.CheckPasskey(who.name, &call.Waiting, receipt.Approved), unseen); err != nil {
		shown.CannotApprove = err.Error()
	}
	if err := gov.CheckPasskey(who.name, &call.Waiting, receipt.Denied); err != nil {
		shown.CannotDeny = err.Error()
	}
	return view, shown, nil
}

func errNotWaiting() error {
	return serve.Errorf(http.StatusNotFound, "not-waiting", "this call no longer waits: it ran, was denied or has expired")
}

// open adds what only the call's waiting file holds, or says why it cannot.
func (s *Server) open(view *gate.View, shown *shownCall) error {
	key, err := loadKey(s.Home)
	if err != nil {
		s.Logger.Error("the console's key cannot be read", "error", err)
		return errors.New("the console's key cannot be read, so the arguments cannot be shown; the daemon's output says why")
	}
	call, err := view.Reveal(shown.ID, []age.Identity{key})
	if err != nil {
		s.Logger.Warn("the console cannot open a waiting call", "approval", shown.ID, "error", err)
		return errors.New("the arguments are gone, or cannot be opened with the console's key; have the agent ask again")
	}
	names := view.Pseudonyms
	if call.Args == "" || view.State.SessionSensitivity(names.Sender(call.Sender), names.Session(call.Session)) == identity.Secret {
		return errors.New("the session is secret, so the arguments are not shown")
	}
	shown.Sender = reveal(cmp.Or(call.Sender, policy.LocalSender))
	shown.Session = reveal(call.Session)
	shown.Dir = reveal(call.Dir)
	rows, fits := readable(call.Args)
	if !fits {
		return errors.New("the arguments are too long to show here; the owner can see them with `chit approve`")
	}
	shown.Args = append([]row{}, rows...)
	return nil
}

func (s *Server) showCall(r *http.Request, who *session) (any, error) {
	_, shown, err := s.findCall(r, who)
	return shown, err
}

// draft makes the answer that the approver's passkey is to sign.
func (s *Server) draft(r *http.Request, who *session) (any, error) {
	var request struct {
		Verdict  string `json:"verdict"`
		Reason   string `json:"reason"`
		ArgsHash string `json:"args_hash"` // of the call on the approver's screen
	}
	if err := readJSON(r, &request); err != nil {
		return nil, err
	}
	view, shown, err := s.findCall(r, who)
	if err != nil {
		return nil, err
	}
	obstacle := shown.CannotApprove
	switch {
	case request.ArgsHash != shown.ArgsHash:
		obstacle = "this is not the call that your page shows; reload it"
	case request.Verdict == receipt.Denied && utf8.RuneCountInString(request.Reason) <= maxReason:
		obstacle = shown.CannotDeny
	case request.Verdict != receipt.Approved || request.Reason != "":
		return nil, serve.BadRequest("approve, or deny with a reason of at most %d characters", maxReason)
	}
	if obstacle != "" {
		return nil, refuse("not-allowed", "%s", obstacle)
	}
	d, err := view.Draft(shown.ID, request.Verdict, request.Reason, s.Now())
	enrolled := view.State.Governance.Quorum.Passkey(who.name)
	if err != nil || enrolled == nil {
		return nil, errNotWaiting()
	}
	approval := &passkey.Approval{
		Spec: passkey.Spec, ApprovalID: d.ApprovalID, RunID: d.RunID, ToolName: d.ToolName, ArgsHash: d.ArgsHash,
		RiskLevel: d.RiskLevel, Amount: view.State.Waiting(shown.ID).Amount, Verdict: d.Verdict, DeniedReason: d.DeniedReason,
		RequestedAt: d.RequestedAt, ResolvedAt: d.ResolvedAt, Approver: who.name, Key: who.key, Origin: s.Origin,
	}
	challenge, err := approval.Challenge()
	if err != nil {
		return nil, err
	}
	s.swapDraft(who, approval)
	return prompt{Challenge: challenge, Credential: enrolled.Credential}, nil
}

func (s *Server) swapDraft(who *session, next *passkey.Approval) (last *passkey.Approval) {
	s.mu.Lock()
	defer s.mu.Unlock()
	last, who.draft = who.draft, next
	return last
}

// answer joins an assertion to the session's draft, which is good once, and brings both to the gate.
func (s *Server) answer(r *http.Request, who *session) (any, error) {
	assertion := new(passkey.Assertion)
	if err := readJSON(r, assertion); err != nil {
		return nil, err
	}
	approval := s.swapDraft(who, nil)
	if approval == nil || approval.ApprovalID != r.PathValue("id") {
		return nil, refuse("replayed", "that assertion has been used already, or was not asked for; try again")
	}
	if s.Now().After(time.UnixMilli(approval.ResolvedAt).Add(challengeLifetime)) {
		return nil, refuse("expired", "the passkey took too long; try again")
	}
	approval.Assertion = assertion
	doc, err := canon.Marshal(approval)
	if err != nil {
		return nil, err
	}
	missing, err := s.Gate.Resolve(r.Context(), doc.Value())
	if err != nil {
		return nil, refuse("not-recorded", "the gate did not take the answer: %v", err)
	}
	s.overviews.forget()
	s.Logger.Info("console answer", "approver", who.name, "verdict", approval.Verdict, "approval", approval.ApprovalID)
	return map[string]int{"missing": missing}, nil
}

func (s *Server) disarm(r *http.Request, who *session) (any, error) {
	index, err := s.Gate.Disarm(r.Context())
	if err != nil {
		return nil, err
	}
	s.overviews.forget()
	s.Logger.Warn("console disarmed the gate", "approver", who.name, "entry", index)
	return done{}, nil
}
