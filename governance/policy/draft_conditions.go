package policy

import (
	"fmt"
	"math"
	"net"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/chit/chit/identity"
)

// maxPattern bounds the bytes of a regular expression or a glob, since matching takes time in proportion.
const maxPattern = 4096

func (d *draftRule) checkConditions() {
	if d.Require != nil && len(d.Require) == 0 {
		d.refuse.add(".require", "require lists no condition")
	}
	if d.Cases != nil && len(d.Cases) == 0 {
		d.refuse.add(".cases", "cases lists no case")
	}
	for i, c := range d.Require {
		d.checkCondition(fmt.Sprintf(".require[%d]", i), c, d.Require[:i])
	}
	for i, c := range d.Cases {
		key := fmt.Sprintf(".cases[%d]", i)
		for j, condition := range c.When {
			d.checkCondition(fmt.Sprintf("%s.when[%d]", key, j), condition, slices.Concat(d.Require, c.When[:j]))
		}
		switch {
		case c.Risk == nil || *c.Risk >= d.Risk:
		case d.Shell != "":
			d.refuse.add(key, "a case cannot lower a command line; lower single commands under commands")
		case d.Risk == identity.Money || d.Amount != "":
			d.warn.add(key, "money is R4_MONEY whatever a case says")
		case d.applied.Floor > *c.Risk:
			d.refuse.add(key, "a pattern cannot take a tool with such a name below %s; list the tool by its exact name", d.applied.Floor)
		}
	}
}

// checkCondition checks a condition, which must hold together with some others.
func (d *draftRule) checkCondition(key string, c *Condition, others []*Condition) {
	d.checkArg(key+".arg", c.Arg, !c.Optional)
	lists := map[string]Names{"glob": c.Glob, "emails": c.Emails, "hosts": c.Hosts, "paths": c.Paths}
	empty := c.OneOf != nil && len(c.OneOf) == 0
	for _, list := range lists {
		empty = empty || list != nil && len(list) == 0
	}
	together := []*Condition{c}
	for _, other := range others {
		if other.Arg == c.Arg && (!other.Optional || !c.Optional) {
			together = append(together, other)
		}
	}
	switch {
	case c.OneOf == nil && c.Min == nil && c.Max == nil && !c.TestsText():
		d.refuse.add(key, "a condition needs a test: one_of, glob, matches, contains, min, max, emails, hosts or paths")
	case empty:
		d.refuse.add(key, "no value is in an empty list")
	case !canAllHold(together):
		d.refuse.add(key, "no value of %.80s can meet this, with the rule's other conditions on it", c.Arg)
	}
	for _, pattern := range [][2]string{{".matches", c.Matches}, {".contains", c.Contains}} {
		if err := checkPattern(pattern[1]); err != nil {
			d.refuse.add(key+pattern[0], "%v", err)
		}
	}
	d.refuse.checkItems(key+".glob", c.Glob, checkGlob)
	d.refuse.checkItems(key+".emails", c.Emails, checkEmail)
	d.refuse.checkItems(key+".hosts", c.Hosts, checkHostForm, checkHost)
	d.refuse.checkItems(key+".paths", c.Paths, checkPathForm, checkPath)
}

// canAllHold is false if conditions on one argument plainly exclude each other: by type, by range or by their sets.
func canAllHold(conditions []*Condition) bool {
	lowest, highest := math.Inf(-1), math.Inf(1)
	var text, number, listed bool
	var values []any
	var patterns []*regexp.Regexp
	for _, c := range conditions {
		text, number = text || c.TestsText(), number || c.Min != nil || c.Max != nil
		if c.Min != nil {
			lowest = max(lowest, *c.Min)
		}
		if c.Max != nil {
			highest = min(highest, *c.Max)
		}
		if c.OneOf != nil && !listed {
			values, listed = slices.Clone(c.OneOf), true
		} else if c.OneOf != nil {
			values = slices.DeleteFunc(values, func(value any) bool { return !slices.Contains(c.OneOf, value) })
		}
		if len(c.Matches)+len(c.Contains) <= 2*maxPattern {
			compiled, _ := c.Patterns() // checkPattern says what is wrong
			patterns = append(patterns, compiled...)
		}
	}
	possible := func(value any) bool {
		switch value := value.(type) {
		case string:
			return !number && !slices.ContainsFunc(patterns, func(p *regexp.Regexp) bool { return !p.MatchString(value) })
		case float64:
			return !text && lowest <= value && value <= highest
		}
		return !text && !number
	}
	return (!text || !number) && lowest <= highest && (!listed || slices.ContainsFunc(values, possible))
}

func checkPattern(pattern string) error {
	switch {
	case len(pattern) > maxPattern:
		return fmt.Errorf("a regular expression may be at most %d bytes", maxPattern)
	case strings.Contains(pattern, "\b"):
		return fmt.Errorf(`in double quotes YAML reads \b as a backspace; put %.80q in single quotes`, pattern)
	}
	// Alone, so that it cannot close the brackets that hold it to the whole value; and in them, so that it cannot quote them.
	for _, form := range []string{pattern, "(?:" + pattern + ")"} {
		if _, err := syntax.Parse(form, syntax.Perl); err != nil {
			return fmt.Errorf("%w; the syntax is RE2's, which has no look-around or back-references", err)
		}
	}
	return nil
}

func checkGlob(glob string) error {
	const maxAlternatives = 4 // each pair of braces multiplies the work
	if len(glob) > maxPattern || strings.Count(glob, "{") > maxAlternatives || !doublestar.ValidatePattern(glob) {
		return fmt.Errorf("%.80q is not a glob of at most %d bytes and %d pairs of braces", glob, maxPattern, maxAlternatives)
	}
	return nil
}

var (
	emailForm = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([\w.+'=/&#-]*@)?[\w-]+(\.[\w-]+)*$`) })
	hostForm  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w-]+(\.[\w-]+)*\.?$`) })
	variable  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(^|[/\\])(\$[{(]?[A-Za-z_]|%\w+%)`) })
)

func checkEmail(item string) error {
	if !emailForm().MatchString(item) {
		return fmt.Errorf("%.80q is neither a domain nor an address in ASCII; write acme.example or ann@acme.example", item)
	}
	return nil
}

// checkHost refuses what passes checkHostForm and can still match no URL.
func checkHost(item string) error {
	if item == "" || strings.ContainsAny(item, "/*@ ,") { // any host, or what checkHostForm refuses
		return nil
	}
	name, port, err := net.SplitHostPort(item)
	if err != nil {
		name, port = strings.Trim(item, "[]"), "1"
	}
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || strconv.FormatUint(number, 10) != port || net.ParseIP(name) == nil && !hostForm().MatchString(name) {
		return fmt.Errorf("%.80q can match no URL; write a name in ASCII (xn-- for others) or an IP address, and perhaps a port", item)
	}
	return nil
}

// checkPath refuses what a shell would expand and the gate does not.
func checkPath(item string) error {
	otherUser := strings.HasPrefix(item, "~") && len(item) > 1 && item[1] != '/' && item[1] != '\\'
	switch {
	case variable().MatchString(item) || otherUser:
		return fmt.Errorf("%.80q would match nothing, since no variable is expanded; write ~/ for the user's folder, or the whole path", item)
	case item != "" && item[0] != '/' && strings.Contains(item, "://") || strings.TrimSpace(item) != item:
		return fmt.Errorf("%.80q would match nothing; write a plain path, with no space at either end", item)
	}
	return nil
}
