// Package facts turns a call's arguments into the facts that a log keeps. The
// gate records them with it, and an auditor checks them with it.
package facts

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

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
	// Redacted means that a secret was found in the arguments.
	Redacted bool
}

// Payee spells a counterparty so that names which differ in case or spacing share a limit.
func Payee(name string) string { return strings.ToLower(strings.Join(strings.Fields(name), " ")) }

type reading struct {
	*governance.Facts
	detail string
}

// Read fills in the facts that come from the arguments that a rule names, which
// are a JSON object. It gives what to add to the message of a denial.
func (r Reader) Read(into *governance.Facts, rule *policy.Rule, args []byte) (detail string) {
	guarded := rule.Paths != nil || rule.Hosts != nil || rule.Amount != "" || rule.Counterparty != ""
	if !guarded && !rule.Memory && (!rule.LeavesMachine || !r.Redacted) {
		return ""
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
	c := &reading{Facts: into}
	if g := rule.Paths; g != nil {
		c.Path = c.each(args, g.Arg, g.Default, func(path string) string { return r.Path(g, path) })
	}
	if g := rule.Hosts; g != nil {
		c.Host = c.each(args, g.Arg, "", func(address string) string { return allowedHost(g, address) })
	}
	if rule.Amount != "" {
		if amount, ok := c.arg(args, rule.Amount).Int(); ok && amount > 0 {
			c.Amount = amount
		}
	}
	if rule.Counterparty != "" {
		c.Counterparty = r.Counterparty(c.arg(args, rule.Counterparty).Text())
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

// arg finds a guarded argument. Some tools match names in any letter case and
// would read a twin that the gate never looked at, so a twin is a fault.
func (c *reading) arg(args canon.Doc, name string) (value canon.Value) {
	for member, v := range args.Members() {
		if text := member.Text(); text == name {
			value = v
		} else if strings.EqualFold(text, name) {
			c.Fault, c.detail = reasons.BadArgument, " ("+name+")"
		}
	}
	return value
}

// each gives the allow item that the first argument matches, if they all match one.
func (c *reading) each(args canon.Doc, names []string, fallback string, match func(string) string) (first string) {
	for _, name := range slices.Backward(names) {
		value := c.arg(args, name)
		text := value.Text()
		if value == nil {
			text = fallback
		}
		if text == "" || !utf8.ValidString(text) || bytes.Contains(value, []byte(`\u0000`)) {
			c.Fault, c.detail = reasons.BadArgument, " ("+name+")"
			return ""
		}
		first = match(text)
		if first == "" {
			c.detail = " (" + name + ")"
			return ""
		}
	}
	return first
}
