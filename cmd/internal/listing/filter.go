package listing

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/internal/money"
	"github.com/chit/chit/receipt"
)

// A Filter selects entries of a log.
type Filter struct {
	Session, Subject string
	// Pseudonym is the session's name in the log, and Subjects are the subject's. Only a home knows them.
	Pseudonym string
	Subjects  []string

	since, until             ui.Time
	tool, decision, approver string
	over                     dollars
	entries                  []int64
	calls                    map[string]bool // the args_hash of each call about the subject so far
}

func (f *Filter) addFlags(set *pflag.FlagSet) {
	set.Var(&f.since, "since", "only entries from this time on")
	set.Var(&f.until, "until", "only entries before this time")
	set.StringVar(&f.tool, "tool", "", "only those about the tool `NAME`, in which * matches anything")
	set.StringVar(&f.decision, "decision", "", "only the gate's allow, ask or deny, or a person's approved or denied: one `WORD`")
	set.Var(&f.over, "over", "only calls and approvals for more than this amount")
	set.StringVar(&f.approver, "approver", "", "only what `NAME` approved or denied")
	set.StringVar(&f.Session, "session", "", "only those of a session, by its `NAME` or its pseudonym in the log")
	set.Int64SliceVar(&f.entries, "entry", nil, "only entry `N` (repeats)")
	set.Lookup("entry").DefValue = "" // or the help would offer []
}

func (f *Filter) check() error {
	f.decision = strings.ToLower(f.decision)
	if !slices.Contains([]string{"", "allow", "ask", "deny", receipt.Approved, receipt.Denied}, f.decision) {
		return fmt.Errorf("--decision is allow, ask, deny, approved or denied, not %q", f.decision)
	}
	if !f.until.IsZero() && !f.since.Before(f.until.Time) {
		return errors.New("--until must be later than --since; for one day, give it the next")
	}
	f.calls = map[string]bool{}
	return nil
}

// matches must see every entry, in order.
func (f *Filter) matches(e *audit.Entry) bool {
	about := e.About()
	if e.Call != nil && slices.ContainsFunc(f.Subjects, func(p string) bool { return strings.Contains(e.Call.Subject, p) }) {
		f.calls[about.ArgsHash] = true
	}
	return (f.Subject == "" || f.calls[about.ArgsHash]) &&
		(f.since.IsZero() || e.Time() >= f.since.UnixMilli()) && (f.until.IsZero() || e.Time() < f.until.UnixMilli()) &&
		(f.tool == "" || about.Tool != "" && policy.Match(f.tool, about.Tool)) &&
		(f.decision == "" || f.decision == verdict(e)) &&
		(!f.over.given || e.Amount() > f.over.micro) &&
		(f.approver == "" || slices.ContainsFunc(e.Approvers(), func(name string) bool { return strings.EqualFold(name, f.approver) })) &&
		(f.Session == "" || about.Session == f.Session || about.Session != "" && about.Session == f.Pseudonym) &&
		(f.entries == nil || slices.Contains(f.entries, e.Index))
}

// wantsAnswers reports whether people's answers were asked for, in place of the gate's decisions.
func (f *Filter) wantsAnswers() bool {
	return f.decision == receipt.Approved || f.decision == receipt.Denied
}

// verdict is the gate's decision or a person's answer, if the entry holds either.
func verdict(e *audit.Entry) string {
	if e.Type == governance.EventDecision {
		return string(e.Call.Decision)
	}
	return e.Answer()
}

// dollars is a flag that holds an amount.
type dollars struct {
	micro int64
	given bool
}

func (*dollars) Type() string { return "DOLLARS" }

func (d *dollars) String() string {
	if !d.given {
		return ""
	}
	return money.Dollars(d.micro)
}

func (d *dollars) Set(text string) error {
	text = strings.TrimPrefix(strings.TrimSpace(text), "$")
	micro, ok := money.ParseDollars("$" + text)
	if !ok && !slices.Contains([]string{"0", "0.00"}, text) {
		return errors.New("write an amount in dollars, such as 100 or 1,200.50")
	}
	*d = dollars{micro, true}
	return nil
}
