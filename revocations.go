package chit

import (
	"bytes"
	"iter"
	"slices"
	"sync"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/sig"
	"github.com/chit/chit/internal/split"
)

// A revocationIndex finds the revocation of a grant. There is one for the
// caller's revocations, one for each folder's, and one for those that a run has
// passed. Once it is filled, any goroutine may look in it.
type revocationIndex struct {
	byGrant map[check.GrantRef]*revocation
	// consulted means that a grant which is not found counts as checked.
	consulted bool
	parser    canon.Parser
}

// A revocation holds the texts that claim to revoke one grant. Most concern no
// grant in the input, so their signatures are checked only when a grant asks.
type revocation struct {
	candidates []canon.Value
	once       sync.Once
	valid      bool
	signature  string
}

func (x *revocationIndex) entry(grant check.GrantRef) *revocation {
	if x.byGrant == nil {
		x.byGrant = map[check.GrantRef]*revocation{}
	}
	if x.byGrant[grant] == nil {
		x.byGrant[grant] = new(revocation)
	}
	return x.byGrant[grant]
}

// addVerified adds a revocation whose signature has been checked.
func (x *revocationIndex) addVerified(grant check.GrantRef, signature string) {
	r := x.entry(grant)
	r.valid, r.signature = true, signature
}

// addTrusted adds one of the caller's revocations, which must be valid.
func (x *revocationIndex) addTrusted(item split.Item) error {
	if item.Err != nil {
		return item.Err
	}
	doc, err := x.parser.Parse(item.Text)
	if err != nil {
		return err
	}
	r, err := governance.ParseRevocation(doc.Value())
	if err != nil {
		return err
	}
	x.addVerified(check.GrantRef{ID: r.GrantID, Delegator: sig.Key(r.DelegatorKey)}, doc.Text("signature"))
	return nil
}

// addCandidate adds a text from a folder, if it looks like a revocation.
func (x *revocationIndex) addCandidate(text []byte) {
	// The member's name could also be spelt with escapes.
	if !bytes.Contains(text, []byte("revoked_at")) && !bytes.Contains(text, []byte(`\u00`)) {
		return
	}
	doc, err := x.parser.Parse(text)
	key, ok := sig.KeyFromHex(doc.Get("delegator_public_key").Raw())
	if err != nil || !ok || !doc.Has("revoked_at") {
		return
	}
	r := x.entry(check.GrantRef{ID: doc.Text("grant_id"), Delegator: key})
	r.candidates = append(r.candidates, bytes.Clone(doc.Value()))
	x.consulted = x.consulted || isValidRevocation(doc.Value())
}

func isValidRevocation(text canon.Value) bool {
	_, err := governance.ParseRevocation(text)
	return err == nil
}

// find gives the signature of a valid revocation of a grant.
func (x *revocationIndex) find(grant check.GrantRef) (signature string, revoked bool) {
	r := x.byGrant[grant]
	if r == nil {
		return "", false
	}
	r.once.Do(func() {
		if i := slices.IndexFunc(r.candidates, isValidRevocation); i >= 0 {
			r.valid, r.signature = true, r.candidates[i].Doc().Text("signature")
		}
	})
	return r.signature, r.valid
}

// lookIn makes Trust.Revoked from the caller's index and a folder's, which is built on first use.
func lookIn(given *revocationIndex, folder func() *revocationIndex) func(string, sig.Key) (string, bool) {
	return func(id string, delegator sig.Key) (string, bool) {
		grant := check.GrantRef{ID: id, Delegator: delegator}
		if signature, revoked := given.find(grant); revoked || folder == nil {
			return signature, given.consulted
		}
		signature, _ := folder().find(grant)
		return signature, given.consulted || folder().consulted
	}
}

// A location is where a valid grant, or a token under it, stood.
type location struct {
	source, kind  string
	signer        string
	line, element int
}

// applyLateRevocations applies the revocations that are no grant's neighbours:
// those in a pipe, which cannot be read ahead, or in another folder. A grant
// whose result has already gone out gets a second one.
func applyLateRevocations(results iter.Seq[check.Result]) iter.Seq[check.Result] {
	return func(yield func(check.Result) bool) {
		var index revocationIndex
		passed := map[check.GrantRef]location{}
		for r := range results {
			here := location{r.Source, r.Type, r.Signer, r.Line, r.Element}
			earlier, seen := passed[r.Grant]
			_, revoked := index.find(r.Grant)
			switch {
			case r.Grant.ID == "" || !r.Valid:
			case r.Type == string(check.TypeDelegationRevocation):
				index.addVerified(r.Grant, "")
				delete(passed, r.Grant)
				if seen && !yield(earlier.revoked(r.Grant)) {
					return
				}
			case revoked:
				r = here.revoked(r.Grant)
			case !seen:
				passed[r.Grant] = here
			}
			if !yield(r) {
				return
			}
		}
	}
}

func (l location) revoked(grant check.GrantRef) check.Result {
	var c check.Run
	c.Result = check.Result{Source: l.source, Line: l.line, Element: l.element, Type: l.kind, Status: check.Invalid, Signer: l.signer}
	c.AboutGrant(grant.ID, grant.Delegator)
	c.Fail("revoked", "ask for a new grant: a revocation is final", "a revocation elsewhere in the input ends grant %.80q", grant.ID)
	return c.Result
}
