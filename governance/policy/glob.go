package policy

import "strings"

// Match reports whether a tool's name matches a pattern. The only wildcard is
// *, which stands for any run of characters, slashes included.
func Match(pattern, name string) bool {
	prefix, pattern, hasStar := strings.Cut(pattern, "*")
	if !hasStar {
		return name == prefix
	}
	name, ok := strings.CutPrefix(name, prefix)
	for ok {
		part, rest, more := strings.Cut(pattern, "*")
		if !more {
			return strings.HasSuffix(name, part)
		}
		pattern = rest
		_, name, ok = strings.Cut(name, part)
	}
	return false
}
