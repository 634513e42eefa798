// Package check is the frame that every kind of artifact is verified in: what
// the caller trusts ([Options]), the work on one artifact ([Run]), and what was
// and was not proved ([Result]). Programs start from package chit; this one is
// for reading results and for adding a [Kind].
package check

import (
	"bytes"
	"errors"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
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

// A Result says what one artifact proves.
type Result struct {
	Source   string    `json:"source,omitzero"`
	Line     int       `json:"line,omitzero"`
	Element  int       `json:"element,omitzero"` // place in a JSON array, from 1
	Type     string    `json:"type"`
	Status   Status    `json:"status"`
	Valid    bool      `json:"valid"` // false exactly when Status is Invalid
	Signer   string    `json:"signer,omitzero"`
	SignerID string    `json:"signer_id,omitzero"`
	Errors   []Problem `json:"errors,omitzero"`   // why it is invalid
	Unproven []Problem `json:"unproven,omitzero"` // what is not established
	Chain    *Span     `json:",embed"`
	Verdict  *Verdict  `json:"verdict,omitzero"`
	// Details holds the further JSON members of a kind.
	Details map[string]any `json:",embed"`

	// Facts and Unchecked are prose, filled in for the first artifact of an input only.
	Facts     []Fact   `json:"-"`
	Unchecked []string `json:"-"`
}

// MarshalJSON gives the line that `chit verify --json` prints.
func (r Result) MarshalJSON() ([]byte, error) {
	var line bytes.Buffer
	err := r.WriteJSON(&line)
	return line.Bytes(), err
}

// WriteJSON is MarshalJSON into a buffer, which a long run can reuse.
func (r *Result) WriteJSON(line *bytes.Buffer) error {
	type plain Result
	return json.MarshalWrite(line, (*plain)(r), json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
}

// Judged is false when the input could not be read or recognised.
func (r *Result) Judged() bool {
	return len(r.Errors) == 0 || r.Errors[0].Code != CodeUnreadable && r.Errors[0].Code != CodeUnrecognised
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

// Freshness is the caller's word on how recent its revocations are.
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
