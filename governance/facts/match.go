package facts

import (
	"maps"
	"slices"
	"strings"

	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/internal/canon"
)

const unreadableDetail = " is of the wrong type or form, or is also given in another letter case"

func hasConditions(rule *policy.Rule) bool {
	return rule.Only != nil || rule.Require != nil || rule.Cases != nil
}

// fail records the first guard or condition that the arguments do not meet.
func (c *reading) fail(key, why string) {
	if c.Unmet == "" && c.dotted {
		c.Unmet = key
	}
	if c.detail == "" {
		c.detail = " (" + key + ": " + why + ")"
	}
}

// match records what one rule's only, require and cases make of the arguments.
func (c *reading) match(rule *policy.Rule, args canon.Doc) {
	if rule.Only != nil && !hasOnly(args.Value(), rule.Only) {
		c.fail(rule.Key("only"), "it may have no argument but ["+strings.Join(rule.Only, ", ")+"]")
	}
	for i, condition := range rule.Require {
		at := find(args, condition.Arg)
		m := sure(!at.empty)
		for _, item := range at.items {
			m = m.and(c.test(condition, item))
		}
		switch key := rule.Key("require", i); {
		case at.ambiguous || m.unreadable:
			c.fail(key, condition.Arg+unreadableDetail+"; it requires that "+condition.String())
		case at.empty:
			c.fail(key, condition.Arg+" is an empty list, which meets no condition")
		case !m.all:
			c.fail(key, "it requires that "+condition.String())
		}
	}
	if i := c.decidingCase(rule, args); i >= 0 {
		c.Cases = strings.TrimPrefix(c.Cases+","+rule.Key("cases", i), ",")
		if rule.Cases[i].Deny && c.detail == "" {
			c.detail = " (" + rule.Key("cases", i) + ": " + rule.Cases[i].String() + ")"
		}
	}
}

// A caseMatch is how each item of each argument that a case names meets the case's conditions on it.
type caseMatch map[string][]match

func (c *reading) matchCase(rule *policy.Rule, index int, args canon.Doc) caseMatch {
	matches := caseMatch{}
	for i, condition := range rule.Cases[index].When {
		at := find(args, condition.Arg)
		if at.empty { // it counts as an item that meets nothing
			at.items = append(at.items, canon.Value("[]"))
		}
		if matches[condition.Arg] == nil {
			matches[condition.Arg] = slices.Repeat([]match{sure(true)}, len(at.items))
		}
		wrong := at.ambiguous
		for n, item := range at.items {
			var m match
			if item.Kind() != '[' {
				m = c.test(condition, item)
			}
			wrong = wrong || m.unreadable
			matches[condition.Arg][n] = matches[condition.Arg][n].and(m)
		}
		if wrong {
			c.fail(rule.Key("cases", index, "when", i), condition.Arg+unreadableDetail)
		}
	}
	return matches
}

// possible reports whether some choice of one item from each list matches the case.
func (m caseMatch) possible() bool {
	for _, items := range m {
		if !slices.ContainsFunc(items, func(item match) bool { return item.some }) {
			return false
		}
	}
	return true
}

// holdsFor reports whether the case surely matches one item of an argument, whichever items of the others go with it.
func (m caseMatch) holdsFor(arg string, index int) bool {
	return m[arg] == nil || m[arg][index].all
}

// holdsApartFrom reports whether every item of every other argument meets the case.
func (m caseMatch) holdsApartFrom(arg string) bool {
	for name, items := range m {
		if name != arg && slices.ContainsFunc(items, func(item match) bool { return !item.all }) {
			return false
		}
	}
	return true
}

// decidingCase gives the strictest answer that any item of a list would get alone: the index of a case, or -1 for the rule's own band.
func (c *reading) decidingCase(rule *policy.Rule, args canon.Doc) int {
	strictest := -1
	var matching []caseMatch
	for i, this := range rule.Cases {
		m := c.matchCase(rule, i, args)
		if !m.possible() {
			continue
		}
		matching = append(matching, m)
		if strictest < 0 || !rule.Cases[strictest].Deny && (this.Deny || *this.Risk > *rule.Cases[strictest].Risk) {
			strictest = i
		}
	}
	if strictest < 0 {
		return -1
	}
	if chosen := rule.Cases[strictest]; !chosen.Deny && *chosen.Risk < rule.Risk && !coverEveryItem(matching) {
		return -1
	}
	return strictest
}

// coverEveryItem reports whether the cases leave no item to the rule's own band. They may share out the items of one list, but not of two.
func coverEveryItem(cases []caseMatch) bool {
	lengths := map[string]int{}
	for _, m := range cases {
		for arg, items := range m {
			lengths[arg] = len(items)
		}
	}
	return slices.ContainsFunc(slices.Collect(maps.Keys(lengths)), func(arg string) bool {
		usable := slices.DeleteFunc(slices.Clone(cases), func(m caseMatch) bool { return !m.holdsApartFrom(arg) })
		for i := range lengths[arg] {
			if !slices.ContainsFunc(usable, func(m caseMatch) bool { return m.holdsFor(arg, i) }) {
				return false
			}
		}
		return true
	})
}
