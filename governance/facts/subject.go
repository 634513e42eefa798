package facts

import (
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/reasons"
)

// maxSubjects bounds the people whom one call is about, since each new one waits for the disk.
const maxSubjects = 100

// readSubjects finds whom a call is about. With no such argument it is about nobody. One
// that names somebody in a way that no erasure could repeat is a fault.
func (c *reading) readSubjects(rules []*policy.Rule, args canon.Doc) {
	count := 0
	for _, rule := range rules {
		if rule.Subject == "" {
			continue
		}
		named := find(args, rule.Subject)
		bad := named.ambiguous
		for _, value := range named.items {
			name, ok := subjectName(value)
			if name != "" {
				count++
			}
			bad = bad || !ok || count > maxSubjects
			if name != "" && count <= maxSubjects && c.reader.Subject != nil {
				c.reader.Subject(name)
			}
		}
		if bad {
			c.Fault, c.detail = reasons.BadArgument, " ("+rule.Subject+")"
		}
	}
}

func subjectName(value canon.Value) (name string, ok bool) {
	switch {
	case value == nil || string(value) == "null":
		return "", true
	case value.Kind() == '"':
		return Payee(value.Text()), true
	case value.Kind() == '0':
		return string(value), true
	}
	return "", false
}
