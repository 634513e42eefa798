package check

import (
	"slices"
	"strings"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/sig"
)

// A Form is what a member must hold. Its text completes "must be …".
type Form string

// The forms that Shape knows.
const (
	Text      Form = "a string"
	Name      Form = "a string that is not empty"
	Number    Form = "a number"
	Count     Form = "a whole number, zero or more"
	Millis    Form = "a time in Unix milliseconds"
	Instant   Form = "a time in Unix milliseconds, zero or more" // as Motebit's schemas have it: there may be a fraction
	Duration  Form = "a number of milliseconds, zero or more"
	Digest    Form = "a SHA-256 hash in lower-case hex"
	PublicKey Form = "a public key of 64 hex digits"
	Bool      Form = "true or false"
	List      Form = "an array"
	Texts     Form = "an array of strings"
	Object    Form = "an object"
)

// A Member describes one member of an artifact.
type Member struct {
	Name     string
	Form     Form
	Optional bool     // it may be absent or null
	OneOf    []string // if set, the only strings allowed
}

const shapeHint = "ask the sender for the artifact as it was first written"

// Shape checks that doc is an object with these members. Others may be present.
func (c *Run) Shape(doc canon.Doc, members []Member) bool { return c.Read(doc, members, nil) }

// Read is Shape, which also puts each member's value in values, unless that is
// nil. It is fastest when the members are listed in order of name.
func (c *Run) Read(doc canon.Doc, members []Member, values []canon.Value) bool {
	if doc.Value().Kind() != '{' {
		c.Fail("malformed", shapeHint, "it is not a JSON object")
		return false
	}
	var missing []string
	var v canon.Value
	ok, place := true, 0
	for i := range members {
		m := &members[i]
		v, place = doc.Find(m.Name, place)
		if values != nil {
			values[i] = v
		}
		switch {
		case m.Optional && v.Missing():
		case v == nil:
			missing = append(missing, m.Name)
		case m.OneOf != nil:
			if !slices.ContainsFunc(m.OneOf, v.Is) {
				ok = false
				c.failOneOf(m, v)
			}
		case !m.Form.fits(v):
			ok = false
			c.Fail("malformed", shapeHint, "%s must be %s", m.Name, m.Form)
		}
	}
	if missing != nil {
		c.Fail("malformed", shapeHint, "it lacks %s", strings.Join(missing, ", "))
	}
	return ok && missing == nil
}

func (c *Run) failOneOf(m *Member, v canon.Value) {
	code, hint := "malformed", shapeHint
	if format, _, versioned := strings.Cut(m.OneOf[0], "@"); versioned && strings.HasPrefix(v.Text(), format+"@") {
		code, hint = CodeUnrecognised, NewerHint
	}
	c.Fail(code, hint, "%s is %.60s; it must be one of %s", m.Name, v, strings.Join(m.OneOf, ", "))
}

// Decode checks doc's shape and fills a Go value from it.
func (c *Run) Decode(doc canon.Doc, members []Member, into any) bool {
	if !c.Shape(doc, members) {
		return false
	}
	err := doc.Value().Decode(into)
	if err != nil {
		err = wholeTimes(doc).Value().Decode(into)
	}
	if err != nil {
		c.Fail("malformed", shapeHint, "%v", err)
	}
	return err == nil
}

// wholeTimes drops the fractions of doc's times and durations, which Go values hold as integers.
func wholeTimes(doc canon.Doc) canon.Doc {
	for _, name := range []string{"issued_at", "not_before", "expires_at", "revoked_at", "cadence_ms", "max_token_ttl_ms"} {
		if v := doc.Get(name); v != nil {
			doc = canon.Value(doc.AppendWithout(nil, name)).Doc().With(name, v.Whole())
		}
	}
	return doc
}

func (f Form) fits(v canon.Value) bool {
	switch f {
	case Text:
		return v.Kind() == '"'
	case Name:
		return len(v.Raw()) > 0
	case Number:
		return v.Kind() == '0'
	case Count, Millis:
		n, ok := v.Int()
		return ok && n >= 0
	case Instant, Duration:
		n, ok := v.Whole().Int()
		return ok && n >= 0 && v[0] != '-'
	case Digest:
		var sum [32]byte
		return sig.DecodeHex(sum[:], v.Raw())
	case PublicKey:
		_, ok := sig.KeyFromHex(v.Raw())
		return ok
	case Bool:
		return v.Kind() == 't' || v.Kind() == 'f'
	case List:
		return v.Kind() == '['
	case Texts:
		for _, item := range v.Items() {
			if item.Kind() != '"' {
				return false
			}
		}
		return v.Kind() == '['
	case Object:
		return v.Kind() == '{'
	}
	return false
}

// ShapeAt is Shape for the object at a path.
func (c *Run) ShapeAt(path string, doc canon.Doc, members []Member) (ok bool) {
	c.Inside(path, func() { ok = c.Shape(doc, members) })
	return ok
}

// Only fails a document that has members besides the named ones, for formats
// whose signature leaves such members out.
func (c *Run) Only(doc canon.Doc, names ...string) bool {
next:
	for member := range doc.Members() {
		for _, name := range names {
			if member.Is(name) {
				continue next
			}
		}
		c.Fail("unsigned_member", TamperedHint, "its member %.60s is outside the signature, so anyone could have added it", member)
		return false
	}
	return true
}
