package facts

import (
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/governance/redact"
	"github.com/chit/chit/internal/reasons"
)

// An Auditor checks disclosed arguments against the facts that a gate recorded,
// without the gate's disk or its key for pseudonyms.
type Auditor struct {
	pseudonyms map[[32]byte]string // by the hash of a key's id and a payee
}

// A Finding is how one call's facts compare. The zero Finding means that all agree.
type Finding struct {
	False    string // says what the arguments refute
	Doubtful string // says what they speak against, but an honest gate could have recorded
	Unjudged bool   // some fact could not be compared
}

// Compare reads the arguments, which are JSON text, as the gate should have. The state is the one after their entry.
func (a *Auditor) Compare(s *governance.State, recorded *governance.Facts, value string, redacted bool) (f Finding) {
	args, err := parseArgs([]byte(value))
	switch {
	case err != nil && redacted: // two names may have become the same
		return Finding{Unjudged: true}
	case err != nil || args.Value().Kind() != '{':
		return Finding{False: "its arguments are not a JSON object"}
	case recorded.Fault == reasons.BadName, recorded.Fault == reasons.MayBeDenied, recorded.Fault == reasons.TooManyWaiting:
		// It was refused whatever the arguments were.
		return f
	}
	rule, read := s.Governance.Rule(recorded.Tool), governance.Facts{}
	if !redacted && (rule.Memory || rule.LeavesMachine) {
		_, found := redact.JSON(args.Value(), redact.Credentials)
		if found && !recorded.HoldsSecret { // a later chit may know more shapes than the gate did
			f.Doubtful = "its arguments hold what looks like a credential, and it records none"
		}
	}
	f.Unjudged = redacted && rule.LeavesMachine && !rule.Memory
	if recorded.Tool == evm.Tool {
		f.transaction(s, recorded.EVM, value, redacted)
	}
	var spelt spelling
	paths := func(g *policy.PathGuard, name string) string {
		if g.Arg == nil { // a condition's
			return spelt.path(g, name)
		}
		if g != rule.Paths && recorded.Path != "" && len(g.Allow) > 0 { // only the last guard's item is recorded
			return f.path(g, name, slices.Min(g.Allow))
		}
		return f.path(g, name, recorded.Path)
	}
	Reader{Path: paths, Counterparty: Payee, Redacted: redacted}.read(&read, &rule, args)

	// What was taken out of an argument cannot be held against the gate.
	var guarded []string
	compare := func(what string, got, want any, names ...string) {
		guarded = append(guarded, names...)
		if redacted && slices.ContainsFunc(names, func(name string) bool { return isRedacted(args, name) }) {
			f.Unjudged = true
		} else if got != want {
			f.refute(what, fmt.Sprint(got), fmt.Sprint(want))
		}
	}
	names := namesOf(&rule)
	compare("the amount", recorded.Amount, read.Amount, names.amounts...)
	compare("the presence of a counterparty", recorded.Counterparty != "", read.Counterparty != "", names.payees...)
	if rule.Hosts != nil {
		compare("the host", recorded.Host, read.Host, names.hosts...)
	}
	if rule.Paths != nil {
		compare("the path", recorded.Path, read.Path, names.paths...)
	}
	if rule.Memory {
		compare("the presence of a secret", recorded.HoldsSecret, read.HoldsSecret)
		compare("the label", recorded.MemorySensitivity, read.MemorySensitivity, "sensitivity")
	}
	// A refused path hides any fault in the arguments after it, and whether it was rightly refused is unknown.
	if recorded.Path != "" || rule.Paths == nil {
		refuted := f.False
		if !onlyDeniesMore(s.Governance, recorded.Fault) && !isSiteFault(&rule, recorded.Fault) {
			compare("the fault", recorded.Fault, read.Fault, guarded...)
		}
		compare("the unmet condition", recorded.Unmet, read.Unmet, slices.Concat(guarded, names.conditions)...)
		compare("the deciding case", recorded.Cases, read.Cases, names.conditions...)
		spelt.qualify(&f, refuted)
	}
	f.compareSite(s.Governance.SealedPolicy, recorded, &rule, args, redacted)
	name := read.Counterparty
	if name != "" && (!redacted || !strings.Contains(name, "[redacted:")) && f.False == "" {
		f.False = a.payee(s.Governance.Pseudonyms, name, recorded.Counterparty)
	}
	return f
}

func (f *Finding) refute(what, recorded, read string) {
	if f.False == "" {
		f.False = fmt.Sprintf("it records %s as %.80q, and its arguments give %.80q", what, recorded, read)
	}
}

// path stands in for the gate's guard, which followed links on its own disk. It
// accepts the recorded item, and notes whether the spelling bears that out.
func (f *Finding) path(g *policy.PathGuard, name, item string) string {
	under := func(root string) bool { return isUnder(name, root) }
	relative := func(root string) bool { return !path.IsAbs(root) }
	switch {
	case item == "" || !path.IsAbs(name):
		f.Unjudged = true
	case slices.ContainsFunc(g.Deny, under):
		f.Doubtful = fmt.Sprintf("it records an allowed path, and %.200q is under one that the policy denies", name)
	case item == "*" || slices.ContainsFunc(g.Allow, under):
		f.Unjudged = f.Unjudged || slices.ContainsFunc(g.Deny, relative)
	case len(g.Arg) == 1 && path.IsAbs(item) || !slices.ContainsFunc(g.Allow, relative):
		f.Doubtful = fmt.Sprintf("it records a path under %.80q, and only a link on the gate's disk could put %.200q there", item, name)
	default:
		f.Unjudged = true
	}
	return item
}

// payee requires one name to keep one pseudonym, since limits count by pseudonym.
func (a *Auditor) payee(keyID, name, pseudonym string) (falsehood string) {
	if a.pseudonyms == nil {
		a.pseudonyms = map[[32]byte]string{}
	}
	key := sha256.Sum256([]byte(keyID + " " + name))
	if earlier, seen := a.pseudonyms[key]; seen && earlier != pseudonym {
		return "it gives its counterparty another pseudonym than an earlier entry did, which would escape a limit"
	}
	a.pseudonyms[key] = pseudonym
	return ""
}
