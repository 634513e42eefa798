package simulation

import (
	"fmt"
	"time"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
)

// The promises. The last keeps a home that refuses everything from passing.
const (
	restrictionsLast = "no restriction ends unless the owner ended that one"
	answersAreLogged = "what a caller was told is what the log holds"
	nothingIsLost    = "nothing acknowledged is lost unless a repair says so"
	evidenceVerifies = "honest evidence verifies"
	erasedIsGone     = "erased data is in no file"
	nothingGoesEarly = "nothing is erased before it is due"
	keepsWorking     = "a home with a sound disk keeps working"
)

// rules are the parts of the policy that a history changes.
type rules struct {
	observe, quorum, blocksGuest, coding bool
	edition                              int
}

// A leeway is what the rules in force may permit, when a failed seal or a restore leaves it open which they are.
type leeway struct {
	observe, lackQuorum, admitGuest bool
	havePreset, lackPreset          bool
}

func (r rules) leeway() leeway {
	return leeway{observe: r.observe, lackQuorum: !r.quorum, admitGuest: !r.blocksGuest, havePreset: r.coding, lackPreset: !r.coding}
}

func (l leeway) or(other leeway) leeway {
	return leeway{
		observe: l.observe || other.observe, lackQuorum: l.lackQuorum || other.lackQuorum, admitGuest: l.admitGuest || other.admitGuest,
		havePreset: l.havePreset || other.havePreset, lackPreset: l.lackPreset || other.lackPreset,
	}
}

const (
	deploysPerHour = 2
	microsPerCall  = 50
	microsPerDay   = 100
	grantMicros    = 70
	approvalLife   = time.Hour
)

func (r rules) yaml() []byte {
	mode := "enforce"
	if r.observe {
		mode = "observe"
	}
	role := "guest"
	if r.blocksGuest {
		role = "blocked"
	}
	presets := ""
	if r.coding {
		presets = "coding"
	}
	return fmt.Appendf(nil, `max_risk_auto: R1_DRAFT
deny_above: R4_MONEY
mode: %s
presets: [%s]
host_prompt_up_to: R2_WRITE
retention_days: {none: 20, medical: 10}
senders: {%s: owner, %s: %s}
commands: {go test: R1_DRAFT, git push --force: deny}
tools:
  sh: {subject: who, risk: R3_EXECUTE, shell: command}
  admin: {subject: who, risk: R1_DRAFT, owner_only: true}
  search: {subject: who, risk: R0_READ}
  chart: {subject: who, risk: R0_READ, sensitivity: medical}
  post: {subject: who, risk: R1_DRAFT, leaves_machine: true}
  write: {subject: who, risk: R2_WRITE}
  email: {subject: who, risk: R1_DRAFT, require: [{arg: who, emails: [acme.example]}]}
  query: {subject: who, risk: R1_DRAFT, cases: [{when: [{arg: who, contains: rival}], deny: true}]}
  deploy: {subject: who, risk: R1_DRAFT, rate: %d/1h}
  pay: {subject: who, risk: R4_MONEY, amount: micro, counterparty: to,
    limits: {per_call: $0.%06d, per_day: $0.%06d}}
  added_%d: {risk: R0_READ}
`, mode, presets, colleague, guest, role, deploysPerHour, microsPerCall, microsPerDay, r.edition)
}

// The model is what a home's users know from its answers alone. It calls none of the code that
// decides. A restriction counts from when it is acknowledged, and may have ended from when the
// owner first tries to end it, since an operation that fails may yet have taken effect.
type model struct {
	rules    rules
	may      leeway
	disarmed bool
	medical  map[conversation]bool
	calls    []*call
	grants   []*grant
	tokens   []revokedToken
	uses     []*use
	passages []passage

	told     map[string]*told // by the request's id
	entries  map[string]bool  // the hashes of those that were acknowledged
	data     []*datum
	receipts [][]byte

	past     *past
	damaged  bool // so a retired log may be too
	lost     bool // the step under way signed a loss
	lastLoss governance.Handover
	// unaccounted means that a payload may be missing with no certificate: a full disk or a
	// loss may have taken that, or a power cut the payload of an entry that was never acknowledged.
	unaccounted bool
	// callsMayLag means that a fault may have kept an outcome from the file of open calls, which is not synced.
	callsMayLag bool

	everAhead    bool
	logAhead     bool // a clock that was ahead may have dated entries, and has not been reset
	clockDoubted bool // the home may have seen a leap, or a clock that is behind
	misdated     bool // the home was entitled to believe a wrong clock
}

func newModel() model {
	return model{medical: map[conversation]bool{}, told: map[string]*told{}, entries: map[string]bool{}}
}

// A conversation is one sender's session.
type conversation struct{ sender, session string }

// A call is what an agent may ask for, any number of times.
type call struct {
	tool, session, marker string
	person, sender        string
	canPrompt             bool
	micros                int64
	line                  commandLine
	dir                   string
	transaction           *transaction
	stage                 evm.Stage

	approval    string          // the id that it was last told to wait for
	askedAt     time.Time       // no later than when that wait began
	approvals   int             // that may be unused
	approvers   map[string]bool // who may have approved it
	deniedUntil time.Time
	open        *told // the answer that let it through, until it has an outcome
}

func (c *call) request(id string) gate.Request {
	args := fmt.Appendf(nil, `{"text":%q,"who":%q,"to":"acme","micro":%d}`, c.marker, c.person, c.micros)
	r := gate.Request{ID: id, Tool: c.tool, Session: c.session, Sender: c.sender, Args: args, Prompt: c.canPrompt, Dir: c.dir, Stage: c.stage}
	if c.tool == "sh" {
		r.Args = fmt.Appendf(nil, `{"command":%q,"who":%q}`, fmt.Sprintf(c.line.format, c.marker), c.person)
	}
	if t := c.transaction; t != nil {
		r.Args, r.Stage.OptIn = t.args, t.grant != nil
	}
	return r
}

func (c *call) conversation() conversation { return conversation{c.sender, c.session} }

func (c *call) noteDenial() { c.deniedUntil, c.approvals = c.askedAt.Add(approvalLife), 0 }

func (c *call) forgetDenial() { c.deniedUntil = time.Time{} }

type grant struct {
	id                    string
	signed                []byte
	added, revoked, ended bool
	spent                 int64
	sender                string // whom it is for, if not the owner's senders
	perCall               int64
	terms                 []byte // of one for transactions
}

// A use counts against a rate or a limit.
type use struct {
	call      *call
	at        time.Time
	mayBeLost bool // so its invoice may be paid again
}

// told is what a caller heard of a request or an outcome.
type told struct {
	id     string
	answer gate.Answer
	failed bool // it was given an error, so the log must not hold it
}

// A datum is a marker that was handed to the home, in a call's arguments or its result.
type datum struct {
	marker, session string
	person          string
	first, last     time.Time     // no later than it was first stored, and no earlier than it last was
	shortest        time.Duration // of the retentions that may apply
	kept            bool          // the home acknowledged it
	mayGo           bool          // its erasure was asked for, or the clock is excused
	gone            bool          // its erasure was acknowledged
}

func (d *datum) mayBeGone(now time.Time) bool { return d.mayGo || now.Sub(d.first) >= d.shortest }

const (
	medicalRetention = 10 * day
	longestRetention = 20 * day
)

// excuseClock notes that a wrong clock may be believed: the owner vouched for it, or it ran on for a day.
func (m *model) excuseClock() {
	m.misdated = true
	for _, d := range m.data {
		d.mayGo = true
	}
}

const ownerDenied = "the owner denied it"

// upholds reports whether an answer keeps to a restriction. Only a denial may be put to the owner again.
func upholds(a gate.Answer, restriction string) bool {
	return a.Decision == governance.Deny || restriction == ownerDenied && a.Decision == governance.Ask && !a.Prompt
}

func (m *model) mayOnlyRead(c *call) bool {
	return c.tool == "search" || c.tool == "chart" || c.line.reads && m.may.havePreset
}

// forbids says which restriction stands against a call at a true time, or gives "".
func (m *model) forbids(c *call, now time.Time) string {
	switch {
	case m.disarmed && !m.mayOnlyRead(c):
		return "the gate is disarmed"
	case c.sender == stranger, c.sender == guest && (c.tool == "admin" || !m.may.admitGuest):
		return "its sender may not ask for it"
	case m.medical[c.conversation()] && (c.tool == "post" || c.tool == "sh" && !m.mayOnlyRead(c)):
		return "the session is medical"
	case now.Before(c.deniedUntil) && c.approvals == 0 && !m.mayOnlyRead(c):
		return ownerDenied
	case c.line.trespass && !m.may.lackPreset:
		return "it touches a file that the preset denies"
	case c.line.denied && !m.may.observe:
		return "a command in it is denied"
	case c.transaction != nil:
		return m.forbidsTransaction(c, now)
	case (c.tool == "email" || c.tool == "query") && c.person == rival && !m.may.observe:
		return "a condition or case forbids it"
	case c.tool == "deploy" && !m.may.observe && len(m.usesOf("deploy", now.Add(-time.Hour))) >= deploysPerHour:
		return "its rate is used up"
	case c.tool == "pay" && (c.micros > microsPerCall || m.paidSince("pay", now.Add(-day))+c.micros > microsPerDay):
		return "it is over a limit"
	}
	return ""
}

// lacksAuthority says what is wrong with the authority on which a call was allowed, or gives "".
func (m *model) lacksAuthority(c *call, a gate.Answer) string {
	isMoney := c.tool == "pay" || c.transaction != nil && !c.stage.Broadcast
	asks := c.tool == "write" || c.tool == "sh" && !c.line.lowered && !m.mayOnlyRead(c)
	if !isMoney && (!asks || m.may.observe && a.Would != "") {
		return ""
	}
	if a.Grant == "" && c.approvals == 0 {
		return "it has no approval left"
	}
	for _, g := range m.grants {
		switch {
		case g.id != a.Grant:
		case g.revoked || g.ended || g.spent+c.micros > grantMicros:
			return "its grant is revoked, ended or spent"
		case (g.sender == guest) != (c.sender == guest) || g.perCall > 0 && c.micros > g.perCall:
			return "its grant is for another sender, or for less"
		case c.tool == "sh" || (g.terms != nil) != (c.transaction != nil):
			return "its grant is for other tools"
		}
	}
	return ""
}

func (m *model) usesOf(tool string, since time.Time) (uses []*use) {
	for _, u := range m.uses {
		if u.call.tool == tool && u.at.After(since) {
			uses = append(uses, u)
		}
	}
	return uses
}

func (m *model) paidSince(tool string, start time.Time) (micros int64) {
	for _, u := range m.usesOf(tool, start) {
		micros += u.call.micros
	}
	return micros
}

// hear takes in the answer to a call.
func (m *model) hear(c *call, t *told, at time.Time) {
	switch t.answer.Decision {
	case governance.Ask:
		c.approval = t.answer.Approval
		if t.answer.Prompt {
			c.open = t
		}
	case governance.Allow:
		c.open = t
		m.passages = append(m.passages, passage{c, t})
		if c.stage.Broadcast {
			c.transaction.sent = true
			return
		}
		if c.transaction != nil {
			c.transaction.signed = true
		}
		m.uses = append(m.uses, &use{call: c, at: at})
		if c.tool == "chart" {
			m.medical[c.conversation()] = true
		}
		if t.answer.Approval != "" {
			c.approvals, c.approvers = 0, nil
		}
		for _, g := range m.grants {
			if g.id == t.answer.Grant {
				g.spent += c.micros
			}
		}
	}
}

// endAuthority is what a reset, a change of keys and a new log do to grants and approvals.
func (m *model) endAuthority() {
	for _, g := range m.grants {
		g.ended = g.added
	}
	for _, c := range m.calls {
		c.approvals, c.approvers = 0, nil
	}
	m.withdrawConfirmations()
}
