package audit

import (
	"slices"
	"strings"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/sig"
)

// replayMotebitKind checks a Motebit audit chain, and compares each decision in it with
// the thresholds in its actor's identity file. Motebit records no band, so that comes from
// the job's draft policy, if it lists the tool, and else from the tool's name.
func replayMotebitKind(job *check.ReplayJob) *check.Kind {
	m := &motebitReplay{actors: job.Actors.([]*identity.File), totals: newTotals()}
	if draft := job.Options.(ReplayOptions).Draft; draft != nil {
		m.bands = governance.Draft(draft)
	}
	job.Totals = m.totals
	return &check.Kind{Check: m.check, Chain: m.start}
}

func (m *motebitReplay) start(c *check.Run) check.Chain {
	m.chain = &motebitChain{links: newLinks(c)}
	return m
}

type motebitReplay struct {
	actors []*identity.File
	bands  *governance.SealedPolicy
	totals *Totals
	chain  *motebitChain
	// flags are kept apart until the end, since a broken chain makes them irrelevant.
	flags   check.Run
	flagged int
}

// A motebitCall is an entry with the decision that it records, if any.
type motebitCall struct {
	link
	actor, tool string
	decision    governance.Decision
	risk        identity.Band
	guessed     bool
}

func (m *motebitReplay) check(c *check.Run, doc canon.Doc) {
	call := new(motebitCall)
	if !call.read(c, doc) {
		return
	}
	c.Link = call
	data := doc.Get("data").Doc()
	decision := data.Get("decision").Doc()
	// A result or an injection repeats the decision of an earlier entry.
	if !doc.Get("event_type").Is("tool_call") || !decision.Has("allowed") || data.Has("result") || data.Has("injection") {
		return
	}
	call.actor = doc.Text("actor_id")
	call.tool = data.Text("tool")
	call.decision = governance.Allow
	if decision.Get("allowed").Kind() == 'f' {
		call.decision = governance.Deny
	} else if decision.Get("requiresApproval").Kind() == 't' {
		call.decision = governance.Ask
	}
	call.risk, call.guessed = motebitBand(call.tool)
	stated, ok := decision.Get("missing_authority").Doc().Get("required_risk").Int()
	if ok && stated >= 0 && stated <= int64(identity.Money) {
		call.risk, call.guessed = identity.Band(stated), false
	}
	if m.bands != nil {
		if rule := m.bands.Rule(call.tool); rule.Listed() {
			call.risk, call.guessed = rule.Risk, false
		}
	}
}

var motebitWords = [...][]string{
	identity.Draft:   {"draft", "compose", "generate", "suggest", "plan", "prepare", "format"},
	identity.Write:   {"write", "create", "update", "delete", "remove", "send", "post", "push", "merge"},
	identity.Execute: {"shell", "exec", "run", "command", "deploy", "restart", "kill"},
	identity.Money:   {"pay", "payment", "charge", "invoice", "refund", "transfer", "checkout", "stripe", "billing"},
}

// motebitBand classifies a name by Motebit's words. Motebit does not split a
// name at underscores, so a band that needs such a split is only a guess.
func motebitBand(tool string) (band identity.Band, guessed bool) {
	apart := func(r rune) bool { return r != '_' && (r < 'a' || r > 'z') && (r < '0' || r > '9') }
	words := strings.FieldsFunc(strings.ToLower(tool), apart)
	for band = identity.Money; band > identity.Read; band-- {
		listed := func(word string) bool { return slices.Contains(motebitWords[band], word) }
		if slices.ContainsFunc(words, listed) {
			return band, false
		}
		if slices.ContainsFunc(words, func(word string) bool { return slices.ContainsFunc(strings.Split(word, "_"), listed) }) {
			return band, true
		}
	}
	return identity.Read, true
}

func (m *motebitReplay) Add(entry *check.Entry) {
	call, _ := entry.Link.(*motebitCall)
	if call != nil {
		entry.Link = &call.link
	}
	c := m.chain.c
	m.chain.Add(entry)
	if c.Failed() || call.decision == "" {
		return
	}
	m.totals.count(call.risk, call.decision)
	i := slices.IndexFunc(m.actors, func(f *identity.File) bool { return sig.SameID(f.ID, call.actor) })
	if i < 0 {
		m.flag(false, "wrong_identity", "pass that actor's identity file with --identity",
			"is by %.80q, for which no identity file was given", call.actor)
		return
	}
	hint := "ask the owner whether a grant, a trusted caller or earlier thresholds explain it"
	if call.guessed {
		hint = "the band is a guess from the tool's name; give the real ones in a policy, with --policy"
	}
	switch t := m.actors[i].Governance; {
	case call.decision != governance.Deny && call.risk > t.DenyAbove:
		m.flag(call.guessed, "threshold_contradicted", hint, "did not deny %.80q, at %s, though deny_above is %s",
			call.tool, call.risk, t.DenyAbove)
	case call.decision == governance.Allow && call.risk > min(t.MaxRiskAuto, identity.Execute):
		m.flag(call.guessed, "threshold_contradicted", hint, "let %.80q, at %s, run unasked, though max_risk_auto is %s",
			call.tool, call.risk, t.MaxRiskAuto)
	}
}

func (m *motebitReplay) flag(guessed bool, code, hint, format string, args ...any) {
	index := m.chain.c.Chain.Entries
	format, args = "entry %d "+format, append([]any{index}, args...)
	m.flagged++
	if guessed {
		m.flags.NotProved(code, hint, format, args...)
		return
	}
	if m.flags.Chain == nil {
		m.flags.Chain = &check.Span{BrokenAt: &index}
	}
	m.flags.Fail(code, hint, format, args...)
}

func (m *motebitReplay) Finish() {
	c := m.chain.c
	m.chain.Finish()
	if c.Failed() {
		return
	}
	c.Adopt("", &m.flags.Result)
	if m.flags.Chain != nil {
		c.Break(*m.flags.Chain.BrokenAt)
	}
	c.Detail("flagged", m.flagged)
	c.Fact("flagged", "%d decisions contradict the thresholds", m.flagged)
	c.NotChecked("the true band of each tool, and the thresholds of the time: Motebit records neither, " +
		"so names and today's identity file stood in")
}
