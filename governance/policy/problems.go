package policy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// maxProblems bounds how many are shown at once.
const maxProblems = 100

// A problem is something wrong at a key, such as tools.pay.amount.
type problem struct {
	key, text string
	line      int
}

type problems []problem

func (p *problems) add(key, format string, args ...any) {
	*p = append(*p, problem{key: key, text: fmt.Sprintf(format, args...)})
}

func (p *problems) addError(key string, err error) {
	if err != nil {
		p.add(key, "%v", err)
	}
}

// ruleProblems adds problems of one rule, at keys that start from it.
type ruleProblems struct {
	all  *problems
	tool string
}

func (r ruleProblems) add(key, format string, args ...any) {
	r.all.add("tools."+r.tool+key, "tool %.80q: %s", r.tool, fmt.Sprintf(format, args...))
}

// checkItems adds the first error that the checks find in each item of a list.
func (r ruleProblems) checkItems(key string, items []string, checks ...func(string) error) {
	for i, item := range items {
		for _, check := range checks {
			if err := check(item); err != nil {
				r.add(fmt.Sprintf("%s[%d]", key, i), "%v", err)
				break
			}
		}
	}
}

// A source is where a policy's keys stand in its YAML, and what could not be read there. It may be nil.
type source struct {
	lines   map[string]int
	misread problems
	// broken holds the keys that could not be read, and all the keys that they are in.
	broken map[string]bool
}

// refuse notes a node that cannot be read. It gives nil, for convert to return.
func (s *source) refuse(key string, n *yaml.Node, format string, args ...any) []byte {
	s.misread = append(s.misread, problem{key: key, text: fmt.Sprintf(format, args...), line: n.Line})
	if s.broken == nil {
		s.broken = map[string]bool{}
	}
	for ; key != ""; key = parentKey(key) {
		s.broken[key] = true
	}
	return nil
}

func parentKey(key string) string { return key[:max(strings.LastIndexAny(key, ".["), 0)] }

// isWhole reports whether all that is at some keys was read.
func (s *source) isWhole(keys ...string) bool {
	return s == nil || !slices.ContainsFunc(keys, func(key string) bool { return s.broken[key] })
}

// line is that of a key or, if it is not written out, of the nearest key that it is in. It is 0 if there is none.
func (s *source) line(key string) int {
	for ; s != nil && key != ""; key = parentKey(key) {
		if line, ok := s.lines[key]; ok {
			return line
		}
	}
	return 0
}

// Line gives the line of a key, such as tools.pay.require[0], in the YAML that the policy was read from, or 0.
func (p *Policy) Line(key string) int { return p.source.line(key) }

// locate drops the problems that may only follow from what could not be read, and gives the rest their lines.
func (s *source) locate(found problems) (located problems) {
	for _, p := range found {
		if s.isWhole(p.key) {
			p.line = s.line(p.key)
			located = append(located, p)
		}
	}
	return located
}

// sentences gives the problems in order of line.
func (p problems) sentences() (all []string) {
	slices.SortStableFunc(p, func(a, b problem) int { return cmp.Compare(a.line, b.line) })
	for _, one := range p[:min(len(p), maxProblems)] {
		if one.line > 0 {
			one.text = fmt.Sprintf("line %d: %s", one.line, one.text)
		}
		all = append(all, one.text)
	}
	if len(p) > maxProblems {
		all = append(all, fmt.Sprintf("and %d more", len(p)-maxProblems))
	}
	return all
}

// report gives what could not be read and what was then found, as one error with a line for each, or nil.
func (s *source) report(found problems) error {
	found = s.locate(found)
	if s != nil {
		found = slices.Concat(s.misread, found)
	}
	var all []error
	for _, sentence := range found.sentences() {
		all = append(all, errors.New(sentence))
	}
	return errors.Join(all...)
}
