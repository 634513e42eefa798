// Package check is the frame that every kind of artifact is verified in: what
// the caller trusts ([Trust]), the work on one artifact ([Run]), and what was
// and was not proved ([Result]). The package that owns a format describes it
// as a [Kind] and calls [Register]. Package chit is the public face of this one.
package check

import (
	"errors"
	"slices"
	"strings"
)

// Status is the overall answer. Only Verified means that an artifact can be relied on.
type Status string

const (
	// Verified is intact, in force, and tied to the id it names.
	Verified Status = "verified"
	// Unproven is intact, but something essential is not established.
	Unproven Status = "unproven"
	// Invalid means that a check failed, or that there was nothing to check with.
	Invalid Status = "invalid"
)

// Codes of the problems that stop an input from being judged at all.
const (
	CodeUnreadable   = "unreadable"
	CodeUnrecognised = "unrecognised"
)

// A Problem is one reason why an artifact is not verified.
type Problem struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	Path    string `json:"path,omitzero"` // inside the artifact
	Hint    string `json:"hint,omitzero"` // what to try
}

func (p Problem) String() string {
	if p.Path != "" {
		return p.Path + ": " + p.Message
	}
	return p.Message
}

// A Fact is one line of a plain-language account of an artifact.
type Fact struct{ Label, Text string }

// A Span describes a chain of entries.
type Span struct {
	Entries  int    `json:"entries"`
	Head     string `json:"head,omitzero"`
	BrokenAt *int   `json:"broken_at,omitzero"` // from 0
}

// A Result says what one artifact proves. chit.Result documents the first fields.
type Result struct {
	Source   string
	Line     int
	Element  int
	Type     string
	Status   Status
	Valid    bool
	Signer   string
	SignerID string
	Errors   []Problem
	Unproven []Problem
	Chain    *Span
	Verdict  *Verdict
	// Details is for output only. What code acts on has a field below.
	Details   map[string]any
	Facts     []Fact
	Unchecked []string

	// Grant is the Motebit grant that the artifact is or rests on.
	Grant GrantRef
	// CapabilityID identifies an Oracle capability.
	CapabilityID string
	// ScopeUnchecked means that it is limited to some chains or actions, and the caller named none.
	ScopeUnchecked bool
	// OnVerified, if set, is called once, in input order, if the artifact ends up verified.
	OnVerified func()
}

// IsJudgement is false for the codes of an input that could not be judged at all.
func IsJudgement(code string) bool { return code != CodeUnreadable && code != CodeUnrecognised }

// Judged is false when the input could not be read or recognised, and no check failed.
func (r *Result) Judged() bool {
	return len(r.Errors) == 0 || slices.ContainsFunc(r.Errors, func(p Problem) bool { return IsJudgement(p.Code) })
}

// Err is nil exactly when the artifact is verified.
func (r *Result) Err() error {
	switch {
	case r.Status == Verified:
		return nil
	case len(r.Errors) > 0:
		return joined(r.Errors)
	case len(r.Unproven) > 0:
		return joined(r.Unproven)
	}
	return errors.New("nothing was verified")
}

func joined(problems []Problem) error {
	texts := make([]string, len(problems))
	for i, p := range problems {
		texts[i] = p.String()
	}
	return errors.New(strings.Join(texts, "; "))
}

// A Verdict is Motebit's structured answer for a receipt or a token.
type Verdict struct {
	Type            string     `json:"type"`
	Integrity       string     `json:"integrity"`
	IdentityBinding Binding    `json:"identityBinding"`
	Authority       string     `json:"authority"`
	Revocation      Revocation `json:"revocation"`
	TemporalBasis   string     `json:"temporalBasis"`
	EvidenceBasis   []Evidence `json:"evidenceBasis"`
	Repair          *Repair    `json:"repair,omitzero"`
}

// Revocation says whether a grant was looked for among revocations.
type Revocation struct {
	Status    string     `json:"status"`
	Freshness *Freshness `json:"freshness,omitzero"`
}

// Freshness is how recent the caller says that its revocations are.
type Freshness struct {
	Basis string `json:"basis"`
	AsOf  struct {
		TimestampMS int64 `json:"timestamp_ms,omitzero"`
	} `json:"asOf"`
}

// Evidence names one thing that a Verdict rests on.
type Evidence struct {
	Kind string `json:"kind"`
	Ref  string `json:"ref"`
}

// Repair names the first axis on which a Verdict fails.
type Repair struct {
	Code    string `json:"code"`
	Axis    string `json:"axis"`
	Summary string `json:"summary"`
	Fix     string `json:"fix"`
}

// SetRepair sets the repair from a problem, unless an earlier axis already has.
func (v *Verdict) SetRepair(axis, code string, p Problem) {
	if v.Repair == nil {
		v.Repair = &Repair{Code: code, Axis: axis, Summary: p.String(), Fix: p.Hint}
	}
}
