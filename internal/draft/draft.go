// Package draft reads the JSON that someone writes for an artifact that is yet to be signed.
package draft

import (
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/sig"
)

// A Draft is one JSON object.
type Draft struct{ canon.Doc }

// Parse refuses anything but an object, and any number that JavaScript would round.
func Parse(text []byte) (Draft, error) {
	doc, err := (&canon.Parser{Numbers: canon.Refuse}).Parse(text)
	if err != nil {
		return Draft{}, err
	}
	if doc.Value().Kind() != '{' {
		return Draft{}, ErrNotObject
	}
	return Draft{doc}, nil
}

// ErrNotObject is what Parse gives for JSON of another type.
var ErrNotObject = errors.New("it is not a JSON object")

// Decode fills a struct. It refuses members that are neither the struct's nor
// among others, since a misspelt one would silently be left out of what is signed.
func (d Draft) Decode(into any, others ...string) error {
	text := d.AppendWithout(nil, append(others, "suite", "signature")...)
	err := json.Unmarshal(text, into, json.RejectUnknownMembers(true), jsontext.AllowInvalidUTF8(true))
	wrong, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return err
	}
	name := strings.TrimPrefix(string(wrong.JSONPointer), "/")
	switch {
	case errors.Is(err, json.ErrUnknownName):
		return fmt.Errorf("not signed: unknown member %.80q; --help lists the members", name)
	case strings.HasSuffix(name, "_at") || name == "not_before":
		return fmt.Errorf("not signed: %s must be %s", name, check.Millis)
	case wrong.Err != nil:
		return fmt.Errorf("not signed: %s: %w", name, wrong.Err)
	}
	return fmt.Errorf("not signed: %s must be of the type %v", name, wrong.GoType)
}

// Require refuses a draft in which one of the members is missing or null.
func (d Draft) Require(members ...string) error {
	for _, name := range members {
		if d.Get(name).Missing() {
			return fmt.Errorf("not signed: it lacks %s", name)
		}
	}
	return nil
}

// CheckSigner refuses an id that a draft gives for its signer, unless it is empty or the signer's own.
func CheckSigner(named, signer string) error {
	if named != "" && !sig.SameID(named, signer) {
		return fmt.Errorf("not signed: it names %.80q, but the signer is %s; leave the id out, or see --as", named, signer)
	}
	return nil
}
