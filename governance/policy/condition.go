package policy

import (
	"regexp"
	"sync"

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
