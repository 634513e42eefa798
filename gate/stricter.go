package gate

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/facts"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/reasons"
	"github.com/chit/chit/receipt"
)

// tighten gives a home whose policy is of version 1 what version 2 would deny. That version's rules
// cannot change, but they accept a higher floor, a fault and a host that cannot prompt.
func (c *call) tighten(gov *governance.Verified, reader facts.Reader, args []byte) {
	c.Guest = gov.Role(c.Sender) == policy.RoleGuest
	old, rule := gov.Rule(c.Tool), gov.Upgraded().Rule(c.Tool)
	if rule.Amount != "" && old.Risk < identity.Money {
		c.Floor = identity.Money
	}
	if rule.Deny && !old.Deny {
		c.Fault = cmp.Or(c.Fault, reasons.ToolDenied)
	}
	expanded := expandDenied(&rule)
	if gov.Tools[c.Tool] != nil && len(rule.Parts) == 1 && !expanded || len(rule.Parts) == 0 || c.Fault != "" {
		return
	}
	var again governance.Facts
	detail := reader.Read(&again, &rule, args)
	switch {
	case rule.Paths != nil && again.Path == "":
		c.Fault = reasons.PathRefused
	case rule.Hosts != nil && again.Host == "":
		c.Fault = reasons.HostRefused
	case again.Amount != c.Amount || again.Fault == reasons.BadArgument:
		c.Fault = reasons.BadAmount
	case again.Counterparty != c.Counterparty:
		c.Fault = reasons.BadCounterparty
	}
	c.detail = cmp.Or(c.detail, detail)
}

// expandDenied expands the variables, such as $HOME, in the paths that a rule denies, and reports whether
// there were any. Version 1 sealed them and matched nothing with them; version 2 refuses them.
func expandDenied(rule *policy.Rule) (found bool) {
	rule.Parts = slices.Clone(rule.Parts)
	for i, part := range rule.Parts {
		if part.Paths == nil {
			continue
		}
		own, guard := *part, *part.Paths
		for _, item := range part.Paths.Deny {
			if expanded := expandVariables(item); expanded != item && expanded != "" {
				guard.Deny, found = append(slices.Clip(guard.Deny), expanded), true
			}
		}
		own.Paths = &guard
		rule.Parts[i] = &own
	}
	return found
}

func expandVariables(path string) string {
	if name, rest, ok := strings.Cut(strings.TrimPrefix(path, "%"), "%"); ok && path[0] == '%' {
		path = "${" + name + "}" + rest
	}
	return os.ExpandEnv(path)
}

// tightenResult changes the facts if version 1's answer rests on what version 2 no longer accepts, and reports whether it did.
func (c *call) tightenResult(gov *governance.Verified) bool {
	if c.Decision == governance.Allow {
		c.Fault = c.site.Leak(&c.Call, c.exact.Value, c.stored.Redacted)
		if c.Fault != "" {
			return true
		}
	}
	switch {
	case c.Prompt && gov.NeedsQuorum(c.Risk):
		c.CanPrompt = false
	case c.Grant != "" && c.Amount > 0 && !gov.Rule(c.Tool).StatesUnit():
		c.Fault = reasons.UnknownUnit
	default:
		return false
	}
	return true
}

// checkQuorumOfOne refuses the approval of an owner whom the quorum does not list, which version 1 takes if the threshold is 1.
func checkQuorumOfOne(s *governance.State, approval canon.Doc, now int64) error {
	gov, w := s.Governance, s.FindWaiting(approval.Text("approval_id"), now)
	byOwner := approval.Text("motebit_id") == gov.OwnerID && approval.Text("verdict") == receipt.Approved
	if gov.Version() != 1 || w == nil || !byOwner || !gov.NeedsQuorum(w.Risk) {
		return nil
	}
	for label, key := range gov.Quorum.Approvers {
		if label == gov.OwnerID || key == gov.OwnerKey {
			return nil
		}
	}
	return errors.New("the call needs a quorum, and the owner is not among its approvers")
}
