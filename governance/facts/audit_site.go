package facts

import (
	"cmp"
	"slices"
	"strings"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/internal/shell"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/internal/canon"
)

// compareSite holds the recorded facts of a call's files and command line to its arguments. The gate had a disk, which
// can only have made it stricter, so just what is laxer than the arguments allow is held against it.
func (f *Finding) compareSite(p *governance.SealedPolicy, recorded *governance.Facts, rule *policy.Rule, args canon.Doc, redacted bool) {
	hasFiles := slices.ContainsFunc(rule.Each(), func(part *policy.Rule) bool { return part.Files != nil })
	if recorded.Fault != "" || rule.Shell == "" && !hasFiles {
		return
	}
	if redacted {
		f.Unjudged = true
		return
	}
	for _, part := range rule.Each() {
		files, bad := filesNamed(part, args)
		f.Unjudged = f.Unjudged || len(files) > 0
		named := slices.ContainsFunc(files, func(file namedFile) bool {
			return prepare(p).read().Names(file.path) || file.how == toWrite && prepare(p).write().Names(file.path)
		})
		if bad != "" || named {
			f.False = cmp.Or(f.False, "it records no fault, and its arguments name a file that the policy denies, or none")
		}
	}
	if rule.Shell == "" {
		return
	}
	const somewhere = "/somewhere"
	call, bad := parseCall(rule, args, shell.Place{Dir: somewhere, Home: somewhere})
	if bad != "" {
		f.False = cmp.Or(f.False, "it records no fault, and its command line is of the wrong type")
		return
	}
	f.Unjudged = f.Unjudged || len(call.Files) > 0
	laxer := laxerThan(p, recorded, call, weigh(p, call.Line, call.band, takesReaders(recorded.Tool), somewhere))
	// Only the gate saw which program a glob names, and another edition of the judge knows other flags.
	globbed := slices.ContainsFunc(call.Commands, func(c shell.Command) bool { return call.Globs && strings.ContainsAny(c.Words[0], "*?[") })
	switch {
	case laxer == "" && recorded.CommandLeaves() && !recorded.HoldsSecret && holdsCredential(args.Value()):
		f.Doubtful = "its arguments hold what looks like a credential, and it records none"
	case laxer == "":
	case globbed || recorded.Judge != shell.Edition && recorded.Judge != 0:
		f.Doubtful = laxer
	default:
		f.False = cmp.Or(f.False, laxer)
	}
}

func laxerThan(p *governance.SealedPolicy, recorded *governance.Facts, call shellCall, w weighing) string {
	var stated *commandRule
	if rule, ok := p.Commands[recorded.Command]; ok {
		stated = &commandRule{CommandRule: rule}
	}
	switch {
	case w.raising.severity() > stated.severity():
		return "its command line matches commands." + w.raising.key + ", and it records no such rule"
	case w.floor > recorded.Floor:
		return "its command line holds a command at " + w.floor.String() + ", and it records none"
	case recorded.Lowered && !w.lowers:
		return "it records a command line as lowered, and no rule lowers it"
	case recorded.Lowered && w.lowering.severity() > stated.severity():
		return "its command line matches commands." + w.lowering.key + ", and it records no such rule"
	case recorded.Lowered && w.writes && !recorded.Redirects:
		return "its command line writes a file, and it records none"
	case call.Untold && !call.Globs && !recorded.UnknownProgram:
		return "its command line runs a program that cannot be told, and it records none"
	case slices.ContainsFunc(call.Files, func(f shell.File) bool { return !strings.ContainsAny(f.Path, "*?[") && namesDenied(p, f) }):
		return "it records no fault, and its command line names a file that the policy denies"
	}
	return ""
}
