package governance

import (
	"fmt"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/internal/reasons"
)

// EVMLimits finds the limits of a grant that has been put in force for transactions, or nil.
func (s *State) EVMLimits(id string) *evm.Limits {
	if g := s.Grant(id); g != nil {
		return g.EVM
	}
	return nil
}

// guardTransaction gives the first reason of the EVM guards to refuse. A
// request that names a grant stands or falls with it, even if it is approved.
func guardTransaction(p *policy.Policy, s *State, f *Facts, now int64) Reason {
	t := f.EVM
	if t == nil || f.Tool != evm.Tool {
		return Reason(evm.MalformedRequest)
	}
	if t.Grant == "" {
		return Reason(p.EVM.Check(&s.EVM, nil, t, now))
	}
	g := s.Grant(t.Grant)
	switch {
	case g == nil || g.EVM == nil || !g.Tools.Covers(evm.Tool) || !g.Grant.validity().contains(now):
		return Reason(evm.GrantNotLive)
	case g.lacksToken(evm.Tool, now):
		return reasons.NeedsToken
	default:
		return Reason(p.EVM.Check(&s.EVM, g.EVM, t, now))
	}
}

// renewAuthority decides a broadcast, which rests on the authority that its signing had.
func (r *Result) renewAuthority(p *policy.Policy, s *State, t *evm.Facts) {
	r.Reason = Reason(evm.AuthorityWithdrawn)
	if s.EVM.Confirmed(t) || p.EVM.Triggered(t) {
		r.Decision, r.Reason = Allow, reasons.Reserved
	}
}

// readEVMLimits keeps a new grant's limits, if they are for transactions.
func (g *LiveGrant) readEVMLimits() (err error) {
	if b := g.Grant.Binding; b == nil || b.ArtifactSchema != evm.LimitsSchema {
		return nil
	}
	if g.Grant.Ceiling != nil {
		return fmt.Errorf("a grant with %s cannot have a spend ceiling, since chit knows no prices", evm.LimitsSchema)
	}
	g.EVM, err = evm.ParseLimits(g.BoundDocument)
	if err != nil {
		return fmt.Errorf("the grant's terms are refused: %w", err)
	}
	return nil
}

// BindTo ties the grant to a document of some schema, given as canonical JSON.
func (g *Grant) BindTo(schema string, document []byte) {
	g.Binding = &SubjectBinding{Schema: bindingSchema, ArtifactSchema: schema, Method: bindingMethod, Digest: digest(document)}
}
