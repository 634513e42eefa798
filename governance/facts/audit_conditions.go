package facts

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/reasons"
)

// argumentNames are the arguments that each sort of fact is read from.
type argumentNames struct{ amounts, payees, hosts, paths, conditions []string }

func namesOf(rule *policy.Rule) (n argumentNames) {
	for _, part := range rule.Each() {
		n.amounts = append(n.amounts, part.Amount)
		n.payees = append(n.payees, part.Counterparty)
		if part.Hosts != nil {
			n.hosts = append(n.hosts, part.Hosts.Arg...)
		}
		if part.Paths != nil {
			n.paths = append(n.paths, part.Paths.Arg...)
		}
		for _, condition := range part.Conditions() {
			n.conditions = append(n.conditions, condition.Arg)
		}
	}
	return n
}

// isRedacted reports whether a secret was taken out of an argument, or out of something on the way to it.
func isRedacted(args canon.Doc, name string) bool {
	marked := func(v canon.Value) bool { return bytes.Contains(v, []byte("[REDACTED:")) }
	at := find(args, name)
	head, _, _ := strings.Cut(name, ".")
	return marked(args.Get(name)) || slices.ContainsFunc(at.items, marked) || at.ambiguous && marked(args.Get(head))
}

// onlyDeniesMore reports whether a fault is one by which a gate holds a policy of version 1 to stricter rules than its own.
func onlyDeniesMore(gov *governance.Verified, fault governance.Reason) bool {
	switch fault {
	case reasons.ToolDenied, reasons.PathRefused, reasons.HostRefused, reasons.BadAmount, reasons.BadCounterparty, reasons.UnknownUnit,
		reasons.OwnerDenied:
		return gov.Version() == 1
	}
	return false
}

func isUnder(name, root string) bool {
	return path.IsAbs(root) && strings.HasPrefix(path.Clean(name)+"/", strings.TrimSuffix(path.Clean(root), "/")+"/")
}

// A spelling stands in for the gate's disk in a condition on paths, and goes by how they are written.
type spelling struct{ used, relative bool }

func (s *spelling) path(g *policy.PathGuard, name string) string {
	covers := func(item string) bool {
		s.relative = s.relative || item != "*" && !path.IsAbs(item)
		return item == "*" || isUnder(name, item)
	}
	s.used, s.relative = true, s.relative || !path.IsAbs(name)
	if slices.ContainsFunc(g.Deny, covers) || !slices.ContainsFunc(g.Allow, covers) {
		return ""
	}
	return "*"
}

// qualify weakens what has been refuted since before, if it may rest on a link or a folder that only the gate could see.
func (s *spelling) qualify(f *Finding, before string) {
	f.Unjudged = f.Unjudged || s.relative
	if !s.used || f.False == before {
		return
	}
	if !s.relative {
		f.Doubtful = f.False + ", unless the gate's disk led a path elsewhere"
	}
	f.False = before
}
