package chit

import (
	"bytes"
	"strconv"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/chit/chit/internal/canon"
)

// MarshalJSON gives the line that `chit verify --json` prints.
func (r Result) MarshalJSON() ([]byte, error) {
	var line bytes.Buffer
	err := r.WriteJSON(&line)
	return line.Bytes(), err
}

// WriteJSON is MarshalJSON into a buffer, which a long run can reuse.
func (r *Result) WriteJSON(line *bytes.Buffer) error {
	// By reflection this takes half as long as verifying, on one core. A test holds it to the fields' tags.
	w := &jsonWriter{text: line.AvailableBuffer()}
	w.open('{')
	w.optional("source", r.Source)
	w.position("line", r.Line)
	w.position("element", r.Element)
	w.member("type", r.Type)
	w.member("status", string(r.Status))
	w.name("valid")
	w.text = strconv.AppendBool(w.text, r.Valid)
	w.optional("signer", r.Signer)
	w.optional("signer_id", r.SignerID)
	if r.Errors != nil {
		w.reflected("errors", r.Errors)
	}
	if r.Unproven != nil {
		w.reflected("unproven", r.Unproven)
	}
	if r.Chain != nil {
		w.inline(r.Chain)
	}
	if r.Verdict != nil {
		w.verdict(r.Verdict)
	}
	w.account(r)
	if len(r.Details) > 0 {
		w.inline(r.Details)
	}
	w.close('}')
	line.Write(w.text)
	return w.err
}

func (w *jsonWriter) verdict(v *Verdict) {
	w.name("verdict")
	w.open('{')
	w.member("type", v.Type)
	w.member("integrity", v.Integrity)
	w.member("identityBinding", v.IdentityBinding)
	w.member("authority", v.Authority)
	w.name("revocation")
	w.open('{')
	w.member("status", v.Revocation.Status)
	if v.Revocation.Freshness != nil {
		w.reflected("freshness", v.Revocation.Freshness)
	}
	w.close('}')
	w.member("temporalBasis", v.TemporalBasis)
	w.name("evidenceBasis")
	w.open('[')
	for _, e := range v.EvidenceBasis {
		w.open('{')
		w.member("kind", e.Kind)
		w.member("ref", e.Ref)
		w.close('}')
	}
	w.close(']')
	if v.Repair != nil {
		w.reflected("repair", v.Repair)
	}
	w.close('}')
}

func (w *jsonWriter) account(r *Result) {
	if r.Facts != nil {
		w.name("facts")
		w.open('[')
		for _, fact := range r.Facts {
			w.open('{')
			w.member("label", fact.Label)
			w.member("text", fact.Text)
			w.close('}')
		}
		w.close(']')
	}
	if r.Unchecked != nil {
		w.name("not_checked")
		w.open('[')
		for _, text := range r.Unchecked {
			w.separate()
			w.quote(text)
		}
		w.close(']')
	}
}

// A jsonWriter builds compact JSON, and keeps the first error.
type jsonWriter struct {
	text []byte
	err  error
}

// separate adds a comma if a value came last.
func (w *jsonWriter) separate() {
	if n := len(w.text); n > 0 && w.text[n-1] != '{' && w.text[n-1] != '[' && w.text[n-1] != ':' {
		w.text = append(w.text, ',')
	}
}

func (w *jsonWriter) open(bracket byte) {
	w.separate()
	w.text = append(w.text, bracket)
}

func (w *jsonWriter) close(bracket byte) { w.text = append(w.text, bracket) }

// name starts a member, whose name needs no escapes.
func (w *jsonWriter) name(name string) {
	w.open('"')
	w.text = append(w.text, name...)
	w.text = append(w.text, `":`...)
}

func (w *jsonWriter) quote(text string) {
	if !utf8.ValidString(text) {
		text = string([]rune(text)) // each stray byte becomes U+FFFD
	}
	w.text = canon.AppendString(w.text, text)
}

func (w *jsonWriter) member(name, text string) {
	w.name(name)
	w.quote(text)
}

func (w *jsonWriter) optional(name, text string) {
	if text != "" {
		w.member(name, text)
	}
}

func (w *jsonWriter) position(name string, n int) {
	if n != 0 {
		w.name(name)
		w.text = strconv.AppendInt(w.text, int64(n), 10)
	}
}

func (w *jsonWriter) reflected(name string, value any) {
	w.name(name)
	w.text = append(w.text, w.marshal(value)...)
}

// inline adds the members of an object that has some.
func (w *jsonWriter) inline(object any) {
	if text := w.marshal(object); w.err == nil {
		w.separate()
		w.text = append(w.text, text[1:len(text)-1]...)
	}
}

func (w *jsonWriter) marshal(value any) (text []byte) {
	if w.err == nil {
		text, w.err = json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	}
	return text
}
