package chit

import (
	"io/fs"
	"iter"
	"slices"
	"sync/atomic"

	"github.com/chit/chit/internal/check"
)

// maxHeld is how many results wait behind a grant, to keep their order, before they overtake it.
const maxHeld = 1 << 13

// piped is what a run learns from inputs that cannot be read ahead. Only present may be read before they end.
type piped struct {
	present     atomic.Bool
	trust       *check.Trust
	revocations revocationIndex
	logs        []fs.FS // of bundles, which are searched only if there is a grant
}

func restsOnGrant(r *check.Result) bool { return r.Valid && r.Grant.ID != "" }

// holdGrants keeps back the result of a grant, or of a token under one, until
// no revocation can follow. So none is called verified and then taken back.
func (p *piped) holdGrants(results iter.Seq[check.Result]) iter.Seq[check.Result] {
	return func(yield func(check.Result) bool) {
		var held []*check.Result
		overtaken := 0 // how many at its start are grants that others have passed
		for r := range results {
			if len(held) == 0 && (!restsOnGrant(&r) || !p.present.Load()) {
				if !yield(r) {
					return
				}
				continue
			}
			held = append(held, new(r))
			if len(held)-overtaken < maxHeld {
				continue
			}
			for _, waiting := range held[overtaken:] {
				if restsOnGrant(waiting) {
					held[overtaken] = waiting
					overtaken++
				} else if !yield(*waiting) {
					return
				}
			}
			held = held[:overtaken]
		}
		p.release(held, yield)
	}
}

func (p *piped) release(held []*check.Result, yield func(check.Result) bool) {
	if len(held) == 0 {
		return
	}
	for _, log := range p.logs {
		p.revocations.addLog(log)
	}
	for _, r := range held {
		if restsOnGrant(r) {
			p.applyRevocations(r)
		}
		if !yield(*r) {
			return
		}
	}
}

func (p *piped) applyRevocations(r *check.Result) {
	var found check.Revoked
	p.revocations.find(p.trust, r.Grant, &found)
	says := func(code string) bool {
		return slices.ContainsFunc(r.Unproven, func(p check.Problem) bool { return p.Code == code })
	}
	if says(check.CodeRevoked) || found.Signature == "" && (!found.Doubtful || says(check.CodeMayBeRevoked)) {
		return
	}
	c := check.Run{Trust: new(check.Trust)}
	c.Result = *r
	c.ApplyRevoked(r.Grant, found)
	c.Conclude()
	if v := c.Verdict; v != nil && c.Failed() {
		v.Revocation.Status, v.Repair = "revoked", nil
		v.SetRepair("revocation", "revocation.revoked", c.Errors[0])
	}
	*r = c.Result
}
