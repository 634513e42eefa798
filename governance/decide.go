package governance

import (
	"slices"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/reasons"
)

// Facts are all that Decide reads of a request, and all that the log keeps of
// it. They hold no argument: only amounts, pseudonyms and items of the policy.
type Facts struct {
	Tool     string `json:"tool"`
	Sender   string `json:"sender"`
	Session  string `json:"session,omitzero"`
	ArgsHash string `json:"args_hash"`
	// Floor is a band that the adapter vouches for. It can only raise the risk.
	Floor identity.Band `json:"floor,omitzero"`
	// Fault is why the request's arguments could not be read as the rule requires.
	Fault             Reason               `json:"fault,omitzero"`
	Path              string               `json:"path,omitzero"` // the allow item that matched
	Host              string               `json:"host,omitzero"` // likewise
	Amount            int64                `json:"amount,omitzero"`
	Counterparty      string               `json:"counterparty,omitzero"`
	MemorySensitivity identity.Sensitivity `json:"label,omitzero"`        // that the caller gave a memory
	HoldsSecret       bool                 `json:"holds_secret,omitzero"` // looked for only where it matters
	CanPrompt         bool                 `json:"can_prompt,omitzero"`   // the host can ask the person
	ClockBehind       bool                 `json:"clock_behind,omitzero"` // the clock read well before the log's last entry
	EVM               *evm.Facts           `json:"evm,omitzero"`          // of a call to evm.Tool
	// Guest is recorded under version 1 alone. It keeps the call from the grants that do not name its sender, as version 2 does.
	Guest bool `json:"guest,omitzero"`

	// These came with version 2. Conditions and cases are named as by policy.Rule.Key.
	Unmet   string `json:"unmet,omitzero"`   // the first guard or condition that the arguments failed
	Cases   string `json:"cases,omitzero"`   // the case that decided, for each rule that had one, with commas between
	Subject string `json:"subject,omitzero"` // the pseudonym of whom the call is about

	// These are of a command line.
	Command        string `json:"command,omitzero"`         // the item of the policy's commands that decided
	Lowered        bool   `json:"lowered,omitzero"`         // each of its commands only reads, or has a rule below the tool's band
	Redirects      bool   `json:"redirects,omitzero"`       // it is lowered, and writes a file by a redirection
	UnknownProgram bool   `json:"unknown_program,omitzero"` // it runs a program that cannot be told
	Judge          int64  `json:"judge,omitzero"`           // the edition of what chit knew of programs
}

// needsVersion2 reports whether there is a fact that version 1 does not have.
func (f *Facts) needsVersion2() bool {
	return f.Unmet != "" || f.Cases != "" || f.Subject != "" ||
		f.Command != "" || f.Lowered || f.Redirects || f.UnknownProgram || f.Judge != 0
}

// A Decision is the answer to a request.
type Decision string

// Only Allow lets an action go ahead.
const (
	Allow Decision = "allow"
	Deny  Decision = "deny"
	Ask   Decision = "ask"
)

// A Result is a Decision with its reason, and all else that Decide settles.
type Result struct {
	Decision Decision      `json:"decision"`
	Risk     identity.Band `json:"risk"`
	Reason   Reason        `json:"reason"`
	Approval string        `json:"approval,omitzero"` // the one awaited or used
	Grant    string        `json:"grant,omitzero"`    // the one used
	// Prompt lets the host's own prompt settle an Ask.
	Prompt      bool                 `json:"prompt,omitzero"`
	Sensitivity identity.Sensitivity `json:"sensitivity,omitzero"` // of the call's payloads
	Provenance  string               `json:"provenance,omitzero"`  // of a memory
	// Would is what enforcing would have answered, where observing allowed the call. Reason is then why.
	Would Decision `json:"would,omitzero"`
}

// currentSpec is the version that sealing a draft gives.
const currentSpec = specV2

// Decide answers a request at a time in Unix milliseconds, by the rules of the
// policy's version. It reads nothing else and changes nothing, so the gate and
// a replay must agree. A version that it does not know denies everything.
func Decide(p *SealedPolicy, s *State, f *Facts, now int64) Result {
	r := decideByVersion(p, s, f, now)
	if s.Err() != nil {
		return Result{Decision: Deny, Risk: identity.Money}
	}
	return r
}

func decideByVersion(p *SealedPolicy, s *State, f *Facts, now int64) Result {
	now = max(now, s.Clock)
	switch p.Spec {
	case specV1:
		return decideV1(p, s, f, now)
	case specV2:
		return decideV2(p, s, f, now)
	default:
		return Result{Decision: Deny, Risk: identity.Money, Reason: reasons.UnknownVersion}
	}
}

// Rule gives all that applies to a tool, by the rules of the policy's version:
// what the policy lists, and what the tool's name demands whatever it lists. Its parts are shared, and must not be changed.
func (p *SealedPolicy) Rule(tool string) policy.Rule {
	switch p.Spec {
	case specV1:
		return p.indexV1().rule(tool)
	case specV2:
		return p.indexV2().knownRule(tool)
	default:
		return policy.Rule{Risk: identity.Money, Deny: true, Unlisted: true}
	}
}

// Upgraded gives the same rules as the current version would decide them.
func (p *SealedPolicy) Upgraded() *SealedPolicy {
	if p.v1 != nil && p.v1.of == p {
		return p.v2.of
	}
	return Draft(&p.Policy)
}

// Version is the number in Spec, or 0 if this release does not know it.
func (p *SealedPolicy) Version() int { return slices.Index([]string{specV1, specV2}, p.Spec) + 1 }

// Draft gives rules as they would decide if they were sealed now, for trying
// them before they are signed. They must not be changed while it is in use.
func Draft(rules *policy.Policy) *SealedPolicy {
	p := &SealedPolicy{Spec: currentSpec, Policy: *rules}
	p.buildIndex()
	return p
}

// buildIndex makes Rule fast. Nothing needs it to be right.
func (p *SealedPolicy) buildIndex() {
	switch p.Spec {
	case specV1:
		p.v1, p.v2 = newIndexV1(p), Draft(&p.Policy).v2
	case specV2:
		p.v2 = p.indexV2()
	}
}

// Lint is [policy.Policy.CheckDraft] by the rules of the policy's version.
func (p *SealedPolicy) Lint() (warnings []string, err error) {
	return p.CheckDraft(p.Rule)
}
