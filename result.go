package chit

import (
	"slices"

	"github.com/chit/chit/internal/check"
)

// Status is the overall answer. Only Verified means that an artifact can be relied on.
type Status string

const (
	// Verified is intact, in force, and tied to the id that it names.
	Verified Status = "verified"
	// Unproven is intact, but something essential is not established.
	Unproven Status = "unproven"
	// Invalid means that a check failed, or that there was nothing to check with.
	Invalid Status = "invalid"
)

// A Result says what one artifact proves. Test Status, or Err, to rely on it.
type Result struct {
	// Source is the path or name of the input.
	Source string `json:"source,omitzero"`
	// Line is where in the input the artifact starts, from 1.
	Line int `json:"line,omitzero"`
	// Element is its place in a JSON array, from 1.
	Element int `json:"element,omitzero"`
	// Type is one of those that [Kinds] lists, or "unknown".
	Type string `json:"type"`
	// Status is the overall answer.
	Status Status `json:"status"`
	// Valid is false exactly when Status is Invalid. It is true for Unproven too.
	Valid bool `json:"valid"`
	// Signer is the signing key as a did:key, or an EVM address or Nostr key.
	Signer string `json:"signer,omitzero"`
	// SignerID is the id that it signed as.
	SignerID string `json:"signer_id,omitzero"`
	// Errors are up to 20 reasons why it is invalid.
	Errors []Problem `json:"errors,omitzero"`
	// Unproven are up to 20 things that are not established.
	Unproven []Problem `json:"unproven,omitzero"`
	// Chain is set for a log or another chain of entries.
	Chain *Span `json:",embed"`
	// Verdict is set for a receipt or a delegation token.
	Verdict *Verdict `json:"verdict,omitzero"`
	// Details are the further JSON members of its kind, such as grant_id.
	Details map[string]any `json:",embed"`

	// Facts describe the artifact in prose. Only the first result has them, unless Options.Explain is set.
	Facts []Fact `json:"facts,omitzero"`
	// Unchecked names what even a verified artifact leaves open. It comes with Facts.
	Unchecked []string `json:"not_checked,omitzero"`
}

// Err is nil exactly when the artifact is verified, and otherwise says why not.
func (r Result) Err() error {
	brief := check.Result{
		Status:   check.Status(r.Status),
		Errors:   convertAll(r.Errors, func(p Problem) check.Problem { return check.Problem(p) }),
		Unproven: convertAll(r.Unproven, func(p Problem) check.Problem { return check.Problem(p) }),
	}
	return brief.Err()
}

// Judged is false when the input could not be read or recognised. The code of
// every error is then "unreadable" or "unrecognised".
func (r Result) Judged() bool {
	return len(r.Errors) == 0 || slices.ContainsFunc(r.Errors, func(p Problem) bool { return check.IsJudgement(p.Code) })
}

// A Problem is one reason why an artifact is not verified.
type Problem struct {
	Code    string `json:"code"` // stable, for programs
	Message string `json:"message"`
	Path    string `json:"path,omitzero"` // inside the artifact
	Hint    string `json:"hint,omitzero"` // what to try
}

// String gives the message, after any path.
func (p Problem) String() string { return check.Problem(p).String() }

// A Fact is one line of a plain-language account of an artifact.
type Fact struct {
	Label string `json:"label"`
	Text  string `json:"text"`
}

// A Span describes a chain of entries.
type Span struct {
	Entries  int    `json:"entries"`
	Head     string `json:"head,omitzero"`      // the last hash, if the chain is intact
	BrokenAt *int   `json:"broken_at,omitzero"` // the first bad entry, from 0
}

// A Verdict is Motebit's structured answer for a receipt or a token, in Motebit's words.
type Verdict struct {
	Type            string           `json:"type"`
	Integrity       string           `json:"integrity"`
	IdentityBinding string           `json:"identityBinding"`
	Authority       string           `json:"authority"`
	Revocation      RevocationStatus `json:"revocation"`
	TemporalBasis   string           `json:"temporalBasis"`
	EvidenceBasis   []Evidence       `json:"evidenceBasis"`
	Repair          *Repair          `json:"repair,omitzero"`
}

// RevocationStatus says whether a grant was looked for among revocations.
type RevocationStatus struct {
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

// Repair names the first axis on which a Verdict fails, and how to fix it.
type Repair struct {
	Code    string `json:"code"`
	Axis    string `json:"axis"`
	Summary string `json:"summary"`
	Fix     string `json:"fix"`
}

// publicResult leaves out the fields with which the checks steer each other.
func publicResult(r *check.Result) Result {
	if !r.Valid {
		r.Facts, r.Unchecked = nil, nil // what an invalid artifact claims is not repeated
	}
	return Result{
		Source: r.Source, Line: r.Line, Element: r.Element,
		Type: r.Type, Status: Status(r.Status), Valid: r.Valid,
		Signer: r.Signer, SignerID: r.SignerID,
		Errors:    convertAll(r.Errors, func(p check.Problem) Problem { return Problem(p) }),
		Unproven:  convertAll(r.Unproven, func(p check.Problem) Problem { return Problem(p) }),
		Chain:     (*Span)(r.Chain),
		Verdict:   publicVerdict(r.Verdict),
		Details:   r.Details,
		Facts:     convertAll(r.Facts, func(f check.Fact) Fact { return Fact(f) }),
		Unchecked: r.Unchecked,
	}
}

func publicVerdict(v *check.Verdict) *Verdict {
	if v == nil {
		return nil
	}
	// Every receipt has one, so its evidence shares its allocation.
	public := new(struct {
		Verdict
		evidence [2]Evidence
	})
	public.Verdict = Verdict{
		Type: v.Type, Integrity: v.Integrity, IdentityBinding: string(v.IdentityBinding), Authority: v.Authority,
		Revocation:    RevocationStatus{Status: v.Revocation.Status, Freshness: (*Freshness)(v.Revocation.Freshness)},
		TemporalBasis: v.TemporalBasis,
		EvidenceBasis: public.evidence[:0],
		Repair:        (*Repair)(v.Repair),
	}
	for _, e := range v.EvidenceBasis {
		public.EvidenceBasis = append(public.EvidenceBasis, Evidence(e))
	}
	return &public.Verdict
}

// convertAll keeps a nil list nil, so that JSON leaves it out.
func convertAll[From, To any](list []From, convert func(From) To) []To {
	if list == nil {
		return nil
	}
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}
