package policy

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/identity"
)

// A Condition tests one argument. It holds if all of its tests do.
type Condition struct {
	Arg string `json:"arg"` // a dotted path
	// Optional lets it hold when the argument is absent.
	Optional bool `json:"optional,omitzero"`

	OneOf    []any    `json:"one_of,omitzero"` // strings, numbers and booleans
	Glob     Names    `json:"glob,omitzero"`
	Matches  string   `json:"matches,omitzero"`  // RE2, the whole value
	Contains string   `json:"contains,omitzero"` // RE2, anywhere in it
	Min      *float64 `json:"min,omitzero"`
	Max      *float64 `json:"max,omitzero"`
	Emails   Names    `json:"emails,omitzero"` // domains or addresses
	Hosts    Names    `json:"hosts,omitzero"`
	Paths    Names    `json:"paths,omitzero"`

	compile  sync.Once
	compiled []*regexp.Regexp
	invalid  error
}

// Patterns gives Matches and Contains as expressions that a value must satisfy. They are
// compiled on first use, so that a process pays only for the tools that it is asked about.
func (c *Condition) Patterns() ([]*regexp.Regexp, error) {
	c.compile.Do(func() {
		for _, pattern := range []struct{ before, text, after string }{{`\A(?:`, c.Matches, `)\z`}, {"", c.Contains, ""}} {
			if pattern.text == "" {
				continue
			}
			compiled, err := regexp.Compile(pattern.before + pattern.text + pattern.after)
			if err != nil {
				c.invalid = err
				return
			}
			c.compiled = append(c.compiled, compiled)
		}
	})
	return c.compiled, c.invalid
}

// A Case gives another band, or a denial, to the calls that meet all of its conditions.
type Case struct {
	When []*Condition   `json:"when"`
	Risk *identity.Band `json:"risk,omitzero"`
	Deny bool           `json:"deny,omitzero"`
}

// TestsText reports whether the condition has a test that only a string can meet.
func (c *Condition) TestsText() bool {
	return c.Glob != nil || c.Matches != "" || c.Contains != "" || c.Emails != nil || c.Hosts != nil || c.Paths != nil
}

// String says what the condition asks, as in "to is an address at acme.example".
func (c *Condition) String() string {
	var tests []string
	say := func(set bool, format string, args ...any) {
		if set {
			tests = append(tests, fmt.Sprintf(format, args...))
		}
	}
	number := func(n *float64) string { return strconv.FormatFloat(*cmp.Or(n, new(float64)), 'f', -1, 64) }
	items, _ := json.Marshal(c.OneOf) // they were read from JSON
	say(c.OneOf != nil, "is one of %s", items)
	say(c.Glob != nil, "matches the glob %s", strings.Join(c.Glob, " or "))
	say(c.Matches != "", "matches %s", c.Matches)
	say(c.Contains != "", "contains %s", c.Contains)
	say(c.Min != nil, "is at least %s", number(c.Min))
	say(c.Max != nil, "is at most %s", number(c.Max))
	say(c.Emails != nil, "is an address at %s", strings.Join(c.Emails, " or "))
	say(c.Hosts != nil, "is a URL at %s", strings.Join(c.Hosts, " or "))
	say(c.Paths != nil, "is a path under %s", strings.Join(c.Paths, " or "))
	text := c.Arg + " " + strings.Join(tests, " and ")
	if c.Optional {
		text += ", or is absent"
	}
	return text
}

// String says which calls the case is for.
func (c *Case) String() string {
	var conditions []string
	for _, condition := range c.When {
		conditions = append(conditions, condition.String())
	}
	return strings.Join(conditions, "; and ")
}
