package chit

import (
	"fmt"
	"iter"

	"github.com/chit/chit/internal/check"
)

// A grantRef names a grant by its id and its delegator's key.
type grantRef struct{ id, delegator string }

// A place is where a verified grant, or a token under it, stood.
type place struct {
	source, kind  string
	line, element int
}

// withRevocations applies the revocations that are no grant's neighbours: those
// in a pipe, which cannot be read ahead, or in another folder. A grant whose
// result has already gone out gets a second one.
func withRevocations(results iter.Seq[Result]) iter.Seq[Result] {
	return func(yield func(Result) bool) {
		ended, passed := map[grantRef]bool{}, map[grantRef]place{}
		for r := range results {
			id, _ := r.Details["grant_id"].(string)
			ref, here := grantRef{id, r.Signer}, place{r.Source, r.Type, r.Line, r.Element}
			earlier, seen := passed[ref]
			switch {
			case id == "" || !r.Valid:
			case r.Type == "delegation-revocation":
				ended[ref] = true
				if delete(passed, ref); seen && !yield(earlier.revoked(ref)) {
					return
				}
			case ended[ref]:
				r = here.revoked(ref)
			case !seen:
				passed[ref] = here
			}
			if !yield(r) {
				return
			}
		}
	}
}

func (p place) revoked(ref grantRef) Result {
	return Result{
		Source: p.source, Line: p.line, Element: p.element, Type: p.kind, Status: Invalid, Signer: ref.delegator,
		Details: map[string]any{"grant_id": ref.id},
		Errors: []check.Problem{{
			Code: "revoked", Hint: "ask for a new grant: a revocation is final",
			Message: fmt.Sprintf("a revocation elsewhere in the input ends grant %.80q", ref.id),
		}},
	}
}
