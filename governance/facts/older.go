package facts

// This file gives a home of version 1 the fixes that only deny more. They are recorded
// as faults, which version 1 already obeys, so its entries replay by the same rules.

import (
	"slices"
	"strings"
	"sync"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/internal/paths"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/reasons"
)

// starterLists are the coding preset's denied files, for each sort of guard that the starting policy of version 1 had.
type starterLists struct{ search, read, write *paths.List }

var starter = sync.OnceValue(func() starterLists {
	rules, err := policy.Parse(policy.Starter(identity.Thresholds{}))
	if err != nil {
		all := paths.NewList([]string{"*"}, false)
		return starterLists{all, all, all}
	}
	read, write := rules.DeniedFiles()
	// Version 1 lets .env be read and edited, with its secrets redacted. A search can show a secret without its name.
	named := slices.DeleteFunc(slices.Clone(read), func(item string) bool { return strings.HasPrefix(item, ".env") })
	return starterLists{paths.NewList(read, true), paths.NewList(named, true), paths.NewList(slices.Concat(named, write), true)}
})

// addedToStarter gives what else a guard of version 1 denies, if it is one from the starting policy.
func addedToStarter(p *governance.SealedPolicy, g *policy.PathGuard) *paths.List {
	denies := func(a, b string) bool { return slices.Contains(g.Deny, a) && slices.Contains(g.Deny, b) }
	switch {
	case p.Presets != nil:
	case denies(".husky", ".mcp.json"):
		return starter().write
	case denies(".ssh", ".git-credentials") && g.Recursive:
		return starter().search
	case denies(".ssh", ".git-credentials"):
		return starter().read
	}
	return nil
}

func (s *Site) readOlder(into *governance.Facts, rule *policy.Rule, args []byte) (detail string) {
	switch {
	case strings.HasPrefix(into.Tool, policy.RunTool+"__"):
		run := s.Policy.Rule(policy.RunTool)
		if run.OwnerOnly && s.Policy.Role(into.Sender) != policy.RoleOwner {
			into.Fault = reasons.OwnerOnly
		}
	case into.Tool == "Glob" && rule.Paths != nil:
		doc := canon.Value(args).Doc()
		root := doc.Text("path")
		if root == "" {
			root = "."
		}
		anywhere := &policy.PathGuard{Allow: []string{"*"}, Deny: rule.Paths.Deny}
		if slices.ContainsFunc(globPaths(doc.Text("pattern"), root), func(path string) bool { return s.Path(anywhere, path) == "" }) {
			into.Fault = reasons.PathRefused
			return " (pattern)"
		}
	}
	return ""
}

// Leak gives the reason to deny a call that version 1 has allowed, though it may leave the machine: one to a
// tool that sends, or a command under a grant. It gives nothing for a call that may go ahead.
func (s *Site) Leak(call *governance.Call, args string, redacted bool) governance.Reason {
	sends := slices.Contains([]string{"ReadMcpResourceTool", "SendMessage"}, call.Tool)
	runs := slices.Contains([]string{"Bash", "PowerShell", "Monitor"}, call.Tool) && call.Reason == reasons.Granted
	switch {
	case s.Policy.Version() != 1 || call.Decision != governance.Allow || !sends && !runs:
		return ""
	case call.Sensitivity >= identity.Medical:
		return reasons.TooSensitive
	case redacted && holdsCredential([]byte(args)):
		return reasons.HoldsCredential
	}
	return ""
}

// isSiteFault reports whether a fault is one that only a Site finds. Each denies, so none can be a gate's cover for a call.
func isSiteFault(rule *policy.Rule, fault governance.Reason) bool {
	if fault == reasons.BadArgument {
		return slices.ContainsFunc(rule.Parts, func(part *policy.Rule) bool { return part.Shell != "" || part.Files != nil })
	}
	return slices.Contains([]governance.Reason{
		reasons.PathRefused, reasons.ToolDenied, reasons.OwnerOnly, reasons.TooSensitive, reasons.HoldsCredential,
	}, fault)
}
