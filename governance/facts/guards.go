package facts

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/money"
	"github.com/chit/chit/internal/reasons"
)

// guard holds the arguments to the paths and hosts of every rule. If all pass, the facts hold the last guard's item.
func (c *reading) guard(rules []*policy.Rule, args canon.Doc) {
	for _, rule := range rules {
		if g := rule.Paths; g != nil {
			c.Path = c.each(rule.Key("paths"), args, g.Arg, g.Default, func(path string) string { return c.reader.Path(g, path) })
			if c.Path == "" {
				break
			}
		}
	}
	for _, rule := range rules {
		if g := rule.Hosts; g != nil {
			c.Host = c.each(rule.Key("hosts"), args, g.Arg, "", func(address string) string { return allowedHost(g, address) })
			if c.Host == "" {
				break
			}
		}
	}
}

// each gives the allow item that the first argument matches, if they all match one.
func (c *reading) each(key string, args canon.Doc, names []string, fallback string, match func(string) string) (first string) {
	for _, name := range slices.Backward(names) {
		for _, value := range slices.Backward(c.values(args, name)) {
			text := value.Text()
			if value == nil {
				text = fallback
			}
			first = ""
			if text == "" || !utf8.ValidString(text) || bytes.Contains(value, []byte(`\u0000`)) {
				c.Fault = reasons.BadArgument
			} else {
				first = match(text)
			}
			if first == "" {
				c.detail = " (" + name + ")"
				c.fail(key, name)
				return ""
			}
		}
	}
	return first
}

// values gives what a guarded name holds: under version 2 each item of a list, and otherwise one value, which is nil if it is absent.
func (c *reading) values(args canon.Doc, name string) []canon.Value {
	if !c.dotted {
		return []canon.Value{c.arg(args, name)}
	}
	at := find(args, name)
	if at.ambiguous {
		c.Fault, c.detail = reasons.BadArgument, " ("+name+")"
	}
	if at.empty || len(at.items) == 0 {
		return []canon.Value{canon.Value("[]")}
	}
	return at.items
}

// single is values for a name that must not hold a list, though it may be a member of each item of one.
func (c *reading) single(args canon.Doc, name string) []canon.Value {
	values := c.values(args, name)
	if c.dotted && find(args, name).endsInList {
		return []canon.Value{nil}
	}
	return values
}

// arg finds a guarded argument by its plain name. Some tools match names in any letter
// case and would read a twin that the gate never looked at, so a twin is a fault.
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

// readMoney records the highest amount that any rule reads, and the one counterparty that they all must name.
func (c *reading) readMoney(rules []*policy.Rule, args canon.Doc) {
	var amounts []int64
	var payees []string
	for _, rule := range rules {
		if rule.Amount != "" {
			amounts = append(amounts, total(c.single(args, rule.Amount), rule.Unit.Micro()))
		}
		if rule.Counterparty != "" {
			for _, name := range c.single(args, rule.Counterparty) {
				payees = append(payees, c.reader.Counterparty(name.Text()))
			}
		}
	}
	if len(amounts) > 0 && slices.Min(amounts) > 0 {
		c.Amount = slices.Max(amounts)
	}
	payees = slices.Compact(payees)
	if len(payees) == 1 {
		c.Counterparty = payees[0]
	}
}

// total sums amounts, of so many millionths of a dollar each. It is zero unless all are sound. Only dollars may have a fraction.
func total(values []canon.Value, unit int64) (sum int64) {
	for _, value := range values {
		micro, ok := value.Int()
		if value.Kind() == '0' && unit > 1 && (ok || unit == 1e6) {
			micro, ok = money.Scale(string(value), unit)
		}
		sum += micro
		if !ok || micro <= 0 || sum > canon.MaxInt {
			return 0
		}
	}
	return sum
}
