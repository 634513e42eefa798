package governance

import (
	"strings"
)

// A Scope is a set of tool names. The name "*" stands for all.
type Scope map[string]bool

// ParseScope reads a comma-separated list. Names match exactly, without patterns.
func ParseScope(text string) Scope {
	scope := Scope{}
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			scope[item] = true
		}
	}
	return scope
}

// Covers reports whether the scope holds a name.
func (s Scope) Covers(name string) bool { return s[name] || s["*"] }

// Within reports whether parent holds everything that s does.
func (s Scope) Within(parent Scope) bool {
	for name := range s {
		if !parent.Covers(name) {
			return false
		}
	}
	return true
}
