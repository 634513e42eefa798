// Package facts turns a call's arguments into the facts that a log keeps. The
// gate records them with it, and an auditor checks them with it.
package facts

import (
	"slices"
	"strings"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/governance/redact"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/reasons"
)

// A Reader supplies what the arguments alone cannot tell.
type Reader struct {
	// Path gives the item of a guard that admits a path, or nothing. A rule with paths needs it.
	Path func(g *policy.PathGuard, path string) string
	// Counterparty gives a counterparty's pseudonym. A rule with a counterparty needs it.
	Counterparty func(name string) string
	// Subject, if not nil, is told the name of each person whom the call is about.
	Subject func(name string)
	// Redacted means that a secret was found in the arguments.
	Redacted bool
	// Canonical promises that the arguments are canonical JSON already, which saves parsing them.
	Canonical bool
}

// Payee spells a counterparty so that names which differ in case or spacing share a limit.
func Payee(name string) string { return strings.ToLower(strings.Join(strings.Fields(name), " ")) }

type reading struct {
	*governance.Facts
	reader Reader
	detail string
	dotted bool // as in version 2, a name is a path, which may lead through lists
}

// Read fills in the facts that come from the arguments that a rule names, which
// are a JSON object. It gives what to add to the message of a denial.
func (r Reader) Read(into *governance.Facts, rule *policy.Rule, args []byte) (detail string) {
	guarded := rule.Paths != nil || rule.Hosts != nil || rule.Amount != "" || rule.Counterparty != "" || rule.Subject != ""
	guarded = guarded || slices.ContainsFunc(rule.Each(), hasConditions)
	if !guarded && !rule.Memory && (!rule.LeavesMachine || !r.Redacted) {
		return ""
	}
	if r.Canonical {
		return r.read(into, rule, canon.Value(args).Doc())
	}
	doc, err := parseArgs(args)
	if err != nil {
		into.Fault = reasons.BadArgument
		return ""
	}
	return r.read(into, rule, doc)
}

func parseArgs(text []byte) (canon.Doc, error) {
	return (&canon.Parser{Numbers: canon.Keep}).Parse(text)
}

func (r Reader) read(into *governance.Facts, rule *policy.Rule, args canon.Doc) (detail string) {
	c := &reading{Facts: into, reader: r, dotted: rule.Parts != nil}
	c.guard(rule.Each(), args)
	c.readMoney(rule.Each(), args)
	c.readSubjects(rule.Each(), args)
	for _, part := range rule.Each() {
		c.match(part, args)
	}
	switch {
	case rule.Memory:
		c.HoldsSecret = r.Redacted
		if stated := c.arg(args, "sensitivity"); stated != nil {
			if err := c.MemorySensitivity.UnmarshalText(stated.Raw()); err != nil {
				c.Fault = reasons.UnknownLabel
			}
		}
		if c.arg(args, "provenance") != nil {
			c.Fault = reasons.OwnProvenance
		}
	case rule.LeavesMachine && r.Redacted:
		_, c.HoldsSecret = redact.JSON(args.Value(), redact.Credentials)
	}
	return c.detail
}
